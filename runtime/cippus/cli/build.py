"""cippus build"""

import argparse
import sys
from pathlib import Path

from cippus.cli import Commands
from cippus.cli.options import add_catalog_options
from cippus.text import printable


def register(commands: Commands) -> None:
    parser = commands.add_parser("build", help="turn photos into a pack")
    parser.add_argument(
        "source", type=Path, help="a folder, or a CSV with the columns file and item"
    )
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="PACK")
    add_catalog_options(parser)
    parser.add_argument("--preset", default="default", help="a preset's name, or a TOML file")
    parser.add_argument("--backbone", metavar="MODEL", help="a timm name, or a folder of weights")
    parser.add_argument(
        "--train", type=Path, metavar="FOLDER", help="train on these photos instead"
    )
    parser.add_argument("--retrain", action="store_true", help="do not keep the old pack's model")
    parser.add_argument("--no-thumbnails", action="store_true", help="leave the pictures out")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from cippus_export.build import build_pack
    from cippus_export.collection import read_collection
    from cippus_export.presets import load_preset

    preset = load_preset(options.preset, options.backbone)
    collection = read_collection(options.source, options.catalog, dict(options.column))
    for note in collection.notes:
        print(printable(note), file=sys.stderr)
    built = build_pack(
        collection,
        options.output,
        preset,
        training=read_collection(options.train) if options.train else None,
        thumbnails=not options.no_thumbnails,
        retrain=options.retrain,
    )
    pack = built.pack
    skipped = f"; {len(built.skipped):,} skipped, as listed above" if built.skipped else ""
    size = f"{pack.archive.size / 1e6:.1f} MB"
    print(
        f"{options.output}: {pack.photo_count:,} photos of {len(pack.items):,} items, {size}{skipped}"
    )
