"""Record the evidence of every round of many queries, so that decisions can be replayed quickly."""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

from benchmarks.alterations import ALTERATIONS, altered
from benchmarks.sets import PhotoSet, some
from cippus import Recognizer
from cippus.arrays import Array
from cippus.decide import Evidence
from cippus.photo import read_photo
from cippus.stopwatch import Stopwatch
from cippus.threads import core_count, serial_libraries

FOREIGN, PER_ALTERATION = 60, 12
SMALL_GALLERIES, SMALL_STRANGERS = (2, 5, 15), 25

Job = tuple[str, Path, str | None]  # the kind of query, its file, and the right answer


@dataclass(frozen=True)
class Round:
    evidence: Evidence
    items: Array
    right: Array  # for each candidate


@dataclass(frozen=True)
class Trace:
    set: str
    kind: str  # "plain", "foreign", "small" (a gallery of a few items), or an alteration
    known: bool
    rounds: list[Round]


def record(sets: list[PhotoSet], preset: str, folder: Path, *, plain_only: bool = False) -> list[Trace]:
    batches: list[tuple[str, Path, list[Job]]] = []
    for each in sets:
        jobs: list[Job] = [("plain", *query) for query in each.queries]
        if not plain_only:
            jobs += [("foreign", *query) for query in some(each.foreign, FOREIGN)]
            for seed, name in enumerate(ALTERATIONS):
                jobs += [(name, *query) for query in some(each.queries, PER_ALTERATION, seed)]
        pack = each.pack(preset, folder)
        batches += [(each.name, pack, jobs[half::2]) for half in (0, 1)]
        for items in () if plain_only else SMALL_GALLERIES:
            small = each.part(items, items)
            strangers = some([q for q in small.queries if not q[1]], SMALL_STRANGERS, items)
            queries = small.known + strangers + some(each.foreign, SMALL_STRANGERS // 3, items)
            batches.append((each.name, small.pack(preset, folder), [("small", *q) for q in queries]))
    with ProcessPoolExecutor(core_count(), get_context("spawn")) as pool:
        return [trace for batch in pool.map(_record, *zip(*batches, strict=True)) for trace in batch]


def _record(name: str, pack_path: Path, jobs: list[Job]) -> list[Trace]:
    recognizer = Recognizer.open(pack_path)
    pack, traces = recognizer.pack, []
    with serial_libraries():
        for kind, file, truth in jobs:
            photo = read_photo(altered(file, kind) if kind in ALTERATIONS else file)
            right = pack.items.index(truth) if truth else -1
            rounds = [
                Round(verdict.evidence, items := pack.item_of[verdict.photos], items == right)
                for verdict in recognizer.verdicts(photo, None, Stopwatch())
            ]
            traces.append(Trace(name, kind, bool(truth), rounds))
    return traces
