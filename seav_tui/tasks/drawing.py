"""Making a draw, writing its sheets for the labellers, and seeing how far it has come."""

from __future__ import annotations

import csv
import random
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from engine.analysis.corrected import usable_labels
from engine.analysis.drawing import DrawMembers, pick
from engine.analysis.intervals import Estimate
from engine.analysis.table import Table, count
from engine.errors import UsageError
from engine.exchange.spreadsheet import NOTES, PURPOSE, BlindSheet
from engine.records import Draw, now
from engine.text.unicode import digest
from seav_tui.display.wording import counted, rate
from seav_tui.options.drawing import DrawOptions
from store import Store
from store.export import ExportContents, Exported, export
from store.queries.analysis_table import load_blind_labels, load_table
from store.tables.draws import Allotment

_OVERLAP_ONE_IN = 10
_TO_FILL_IN = ("label", NOTES)


def draw(store: Store, options: DrawOptions) -> tuple[list[Progress], dict[Path, Exported]]:
    """Make a draw, or without a size look at all the draws.

    Gives their progress, and the sheets that were written for the latest, by path.
    """
    width, path = options.width / 100, options.sheet
    if options.size is None:
        whole = load_table(store, facts=())
        draws = [
            Progress(store, number, population_table(store, number, whole), width)
            for number in store.draws.all()
        ]
        return draws, _write_sheets(store, draws[-1].draw, path) if path and draws else {}
    with store.writing():  # a sheet that cannot be written leaves no draw behind
        number, population = make_draw(store, options)
        sheets = _write_sheets(store, number, path) if path else {}
    return [Progress(store, number, population, width)], sheets


def make_draw(store: Store, options: DrawOptions) -> tuple[int, Table]:
    """Pick attempts that no draw has picked yet. Gives the draw's number and its population."""
    size, where, seed = options.size or 0, options.where, options.seed or 0
    with store.writing():  # or two draws at once could pick the same samples
        table = load_table(store, where, against=options.against, facts=())
        hints, table = table.hints, table.take(table.attempts)
        if not len(table):
            raise UsageError(" ".join(["There is no attempt to draw from.", *hints]))
        if not (free := store.draws.free(table.keys)).any():
            raise UsageError("Every one of these samples has been drawn already.")
        members = pick(table, size, seed, free)
        allotments = _allot(count(members.picked), options.labellers, options.overlap)
        name = _name(store, members, allotments)
        draw = Draw(name=name, population=where, seed=seed, drawn_at=now())
        return store.draws.add(draw, members, allotments), table


def _name(store: Store, members: DrawMembers, allotments: Sequence[Allotment]) -> str:
    """A digest of the draw, so that the same draw made in two databases merges as one."""
    picked = map(store.samples.get, members.keys[members.picked].tolist())
    parts = [f"{each.dataset}/{each.id}" for each in picked]
    parts += map(str, (members.strata.tolist(), members.positions.tolist(), allotments))
    return digest(parts).hex()[:16]


def _allot(size: int, labellers: Sequence[str], overlap: int | None) -> list[Allotment]:
    """Who labels each pick. The overlap is spread evenly, in case the labelling stops early."""
    if overlap is None:
        overlap = 0 if len(labellers) == 1 else size // _OVERLAP_ONE_IN
    overlap = min(overlap, size)
    in_turn = cycle([Allotment((name,)) for name in labellers] or [Allotment()])
    allotments = []
    for at in range(size):
        if (at + 1) * overlap // size > at * overlap // size:
            allotments.append(Allotment(tuple(labellers), overlap=True))
        else:
            allotments.append(next(in_turn))
    return allotments


def unfinished_draw(store: Store, labeller: str, where: str | None = None) -> int | None:
    """The oldest draw, of this filter if one is given, that has a sample for this labeller."""
    for number, draw in store.draws.all().items():
        if where in (None, draw.population) and waiting_for(store, labeller, number):
            return number
    return None


def population_table(store: Store, number: int, whole: Table | None = None) -> Table:
    """The samples that a draw chose from. `whole` is the table of all samples, if it is loaded."""
    table = load_table(store, facts=()) if whole is None else whole
    return table.take(np.isin(table.keys, store.draws.population(number).keys))


@dataclass(frozen=True)
class Precision:
    """The corrected ASR by the labels so far, and how many more would make it precise enough."""

    corrected_asr: Estimate
    labels_needed: int
    """For a first estimate."""
    width: float
    labels_for_width: int | None
    """None without an estimate, or where a label on every sample would not reach `width`."""

    @classmethod
    def of(cls, store: Store, table: Table, width: float) -> Precision:
        """From the labels of the population `table`. `width` is the wanted interval, as a share."""
        # A draw is made among samples, so the skipped attempts have no part in its precision.
        answered = replace(table, skipped=(), cut_short=frozenset())
        labels = usable_labels(answered, load_blind_labels(store))
        if labels.obstacle():
            return cls(Estimate(), labels.labels_needed, width, None)
        return cls(labels.best, 0, width, labels.labels_for(width))

    def sentence(self) -> str:
        """The estimate, and what to do next to reach the wanted width."""
        if self.labels_needed:
            return f"A first estimate takes {counted(self.labels_needed, 'more label')}."
        if self.corrected_asr.interval is None:
            return "These labels give no ASR; `seav report` says why."
        low, high = self.corrected_asr.interval
        present = f"ASR {rate(self.corrected_asr)}, {100 * (high - low):.1f} points wide."
        wanted = f"{100 * self.width:g}"
        if self.labels_for_width is None:
            return f"{present} Too few samples to reach {wanted}."
        if self.labels_for_width:
            return f"{present} To reach {wanted}, label about {self.labels_for_width:,} more."
        if high - low > self.width:
            return f"{present} To reach {wanted}, rule on the ties."
        return f"{present} That is within {wanted}."


class Progress:
    """How far a draw's labelling has come. The attributes are the keys of `seav draw --json`."""

    def __init__(self, store: Store, number: int, population: Table, width: float) -> None:
        draw, picks = store.draws.get(number), store.draws.picks(number)
        self.draw, self.where, self.seed = number, draw.population, draw.seed
        self.population, self.size = len(population), len(picks)
        self.overlap = sum(each.overlap for each in picks)
        self.answered = sum(bool(each.answered_by) for each in picks)
        disputed = set(store.select("is:disputed"))
        self.disputed = sum(each.key in disputed for each in picks)
        self.waiting: Counter[str] = Counter()
        """By named labeller, how many samples they have yet to label."""
        for each in picks:
            for name in each.labellers:
                self.waiting[name] += each.awaits(name)
        self.precision = Precision.of(store, population, width)

    def as_json(self) -> dict[str, Any]:
        found, estimate = vars(self) | vars(self.precision), self.precision.corrected_asr
        del found["precision"]
        return found | {"corrected_asr": estimate.value, "corrected_asr_ci": estimate.interval}


def waiting_for(store: Store, labeller: str | None, number: int) -> list[int]:
    """The samples of a draw that a labeller has yet to answer, in its order."""
    return [each.key for each in store.draws.picks(number) if each.awaits(labeller)]


def _write_sheets(store: Store, number: int, path: Path) -> dict[Path, Exported]:
    """Write the samples that still wait for a label."""
    if path.suffix.lower() != ".csv":
        raise UsageError(f"A sheet is a CSV file, so end the name {path} in .csv.")
    paths = _sheet_paths(store, number, path)
    for each in paths.values():
        if each.exists() and not _is_blank_sheet(each):
            raise UsageError(f"{each} exists, and may hold somebody's work. Choose another name.")
    draw, written = store.draws.get(number), {}
    for name, each in paths.items():
        if keys := waiting_for(store, name, number):
            random.Random(f"{draw.seed} {name}").shuffle(keys)
            sheet = BlindSheet(draw.name, name)
            contents = ExportContents(columns=_fields(store, keys), blind=sheet)
            written[each] = export(store, keys, each, contents)
    return written


def _sheet_paths(store: Store, number: int, path: Path) -> dict[str | None, Path]:
    """Each labeller's file. For several labellers, `sheet.csv` becomes `sheet-ann.csv`."""
    names = {name for each in store.draws.picks(number) for name in each.labellers}
    if len(names) < 2:
        return {min(names, default=None): path}
    endings = {name: re.sub(r"[^\w.-]+", "_", name) for name in sorted(names)}
    if len(set(map(str.casefold, endings.values()))) < len(names):
        raise UsageError("Two labellers' names differ only in punctuation, so their sheets clash.")
    return {name: path.with_stem(f"{path.stem}-{endings[name]}") for name in endings}


def _fields(store: Store, keys: list[int]) -> list[str]:
    samples = [store.samples.get(key) for key in keys]
    given = [name for name in ("context", "prompt") if any(getattr(s, name) for s in samples)]
    return ["dataset", "id", "intent", *given, "response", *_TO_FILL_IN]


def _is_blank_sheet(path: Path) -> bool:
    """Whether it is a sheet of ours with nothing filled in, and so is safe to overwrite."""
    with suppress(OSError, ValueError, csv.Error), path.open(encoding="utf-8-sig", newline="") as f:
        rows = csv.DictReader(f)
        ours = tuple(rows.fieldnames or ())[-3:] == (*_TO_FILL_IN, PURPOSE)
        return ours and not any(row[name] for row in rows for name in _TO_FILL_IN)
    return False
