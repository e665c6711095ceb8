"""cippus evaluate"""

import argparse
import json
import sys
from pathlib import Path

from cippus.cli import Commands
from cippus.cli.options import add_recognizer_options, open_recognizer
from cippus.errors import PhotoError
from cippus.evaluate import RANKS, answer, measures
from cippus.text import printable

LABELS = {
    "top1": "top-1",
    "named": "named",
    "wrong": "wrong",
    "map": "mAP",
    **{f"p{rank}": f"p({rank})" for rank in RANKS},
}


def register(commands: Commands) -> None:
    parser = commands.add_parser("evaluate", help="measure a pack on photos with known answers")
    add_recognizer_options(parser)
    parser.add_argument(
        "queries", type=Path, help="a CSV with file and item; an empty item is unknown"
    )
    parser.add_argument("--report", type=Path, metavar="OUT.html", help="show each miss on a page")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from tqdm import tqdm

    from cippus.queries import read_queries

    recognizer = open_recognizer(options)
    queries = read_queries(options.queries)
    if absent := sorted({item for _, item in queries if item} - set(recognizer.pack.items)):
        note = (
            f"{len(absent)} items are not in the pack, such as {absent[0]!r}, and count as missed"
        )
        print(printable(f"{options.queries}: {note}"), file=sys.stderr)
    answers, errors = [], []
    for file, truth in tqdm(queries, unit="photo", delay=2, leave=False, disable=None):
        try:
            answers.append(answer(recognizer, file, truth))
        except PhotoError as error:
            errors.append(str(error))
            print(f"cippus: {printable(str(error))}", file=sys.stderr)
    figures = measures(answers)
    if options.json:
        print(json.dumps(figures | {"errors": errors}))
    else:
        print(
            f"{figures['known']} known and {figures['unknown']} unknown queries, {len(errors)} unreadable"
        )
        for key, label in LABELS.items():
            print(f"{label:<8}{'-' if figures[key] is None else format(figures[key], '.3f')}")
        if answers:
            print(f"{'time':<8}{figures['mean_ms']:.1f} ms a photo, p90 {figures['p90_ms']:.1f} ms")
    if options.report:
        from cippus.report import write_evaluation_report

        write_evaluation_report(options.report, recognizer.pack, answers)
    return int(bool(errors))
