"""cippus build"""

import argparse
import sys
from pathlib import Path

from cippus.cli import Commands
from cippus.cli.options import add_catalog_options
from cippus.text import counted, printable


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
    training = read_collection(options.train) if options.train else None
    notes = collection.notes + (training.notes if training else [])
    for note in notes:
        print(printable(note), file=sys.stderr)
    built = build_pack(
        collection,
        options.output,
        preset,
        training=training,
        thumbnails=not options.no_thumbnails,
        retrain=options.retrain,
    )
    pack, notes = built.pack, notes + built.notes
    summary = (
        f"{options.output}: {counted(pack.photo_count, 'photo')} of "
        f"{counted(len(pack.items), 'item')}, {pack.archive.size / 1e6:.1f} MB"
    )
    print(printable(summary + (f"; see the {counted(len(notes), 'note')} above" if notes else "")))
    # A catalogue may hold valuations and donors' addresses, and a pack is public.
    if fields := dict.fromkeys(name for each in collection.metadata.values() for name in each):
        print(printable(f"Visitors can read: {', '.join(fields)}"))
