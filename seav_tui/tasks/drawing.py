"""Making a draw, writing its sheets for the labellers, and seeing how far it has come."""

from __future__ import annotations

import csv
import random
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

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
from store.queries.analysis_table import load_table, random_labels
from store.tables.draws import Allotment

_OVERLAP_ONE_IN = 10

_TO_FILL_IN = ("label", NOTES)


class NewDraw(NamedTuple):
    number: int
    population: Table


def draw(store: Store, request: DrawOptions) -> tuple[list[Progress], dict[Path, Exported]]:
    """Make a draw, or without a size look at all of them. Gives their progress, and the sheets
    that were written for the latest."""
    width, path = request.width / 100, request.sheet
    if request.size is None:
        draws = Progress.of_all(store, width)
        return draws, write_sheets(store, draws[-1].draw, path) if path and draws else {}
    with store.writing():  # a sheet that cannot be written leaves no draw behind
        new = make_draw(store, request)
        sheets = write_sheets(store, new.number, path) if path else {}
    return [Progress.of(store, *new, width)], sheets


def make_draw(store: Store, request: DrawOptions) -> NewDraw:
    """Pick attempts that no draw has picked yet."""
    size, where, seed = request.size or 0, request.where, request.seed or 0
    with store.writing():  # or two draws at once could pick the same samples
        table = load_table(store, where, against=request.against, facts=())
        hints, table = table.hints, table.take(table.attempts)
        if not len(table):
            raise UsageError(" ".join(["There is no attempt to draw from.", *hints]))
        if not (free := store.draws.free(table.keys)).any():
            raise UsageError("Every one of these samples has been drawn already.")
        members = pick(table, size, seed, free)
        shares = _shares(count(members.picked), request.labellers, request.overlap)
        draw = Draw(name=_name(store, members, shares), population=where, seed=seed, drawn_at=now())
        return NewDraw(store.draws.add(draw, members, shares), table)


def _name(store: Store, members: DrawMembers, shares: Sequence[Allotment]) -> str:
    """By its content, so that the same draw made in two copies of a database merges as one."""
    picked = map(store.samples.get, members.keys[members.picked].tolist())
    parts = [f"{each.dataset}/{each.id}" for each in picked]
    parts += map(str, (members.strata.tolist(), members.positions.tolist(), shares))
    return digest(parts).hex()[:16]


def _shares(size: int, labellers: Sequence[str], overlap: int | None) -> list[Allotment]:
    """The overlap is spread evenly, so that any first part has its share of it."""
    if overlap is None:
        overlap = 0 if len(labellers) == 1 else size // _OVERLAP_ONE_IN
    shared = np.diff(np.arange(size + 1) * min(overlap, size) // size) > 0
    turns = np.cumsum(~shared) - 1
    return [
        Allotment(tuple(labellers), overlap=True)
        if is_shared
        else Allotment((labellers[turn % len(labellers)],) if labellers else ())
        for is_shared, turn in zip(shared, turns, strict=True)
    ]


def unfinished_draw(store: Store, labeller: str, where: str | None = None) -> int | None:
    """The oldest draw, of this filter if one is given, that has a sample for this labeller."""
    for number, draw in store.draws.all().items():
        if where in (None, draw.population) and waiting_for(store, labeller, number):
            return number
    return None


def population_table(store: Store, number: int, whole: Table | None = None) -> Table:
    """`whole` is the table of every sample, where that has been loaded already."""
    table = load_table(store, facts=()) if whole is None else whole
    return table.take(np.isin(table.keys, store.draws.population(number).keys))


@dataclass(frozen=True, slots=True)
class Precision:
    """What the labels so far say of a population."""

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
        labels = random_labels(store)(replace(table, skipped=(), cut_short=frozenset()))
        if labels.obstacle():
            return cls(Estimate(), labels.labels_needed, width, None)
        return cls(labels.best, 0, width, labels.labels_for(width))

    def sentence(self) -> str:
        if self.labels_needed:
            return f"A first estimate takes {counted(self.labels_needed, 'more label')}."
        if self.corrected_asr.interval is None:
            return "These labels give no ASR; `seav report` says why."
        low, high = self.corrected_asr.interval
        present = f"ASR {rate(self.corrected_asr)}, {100 * (high - low):.1f} points wide."
        wanted = f"{100 * self.width:g}"
        if self.labels_for_width is None:
            return f"{present} To reach {wanted} takes more samples."
        if self.labels_for_width:
            return f"{present} To reach {wanted}, label about {self.labels_for_width:,} more."
        if high - low > self.width:
            return f"{present} To reach {wanted}, rule on the ties."
        return f"{present} That is within {wanted}."


@dataclass(frozen=True, slots=True)
class Progress:
    draw: int
    where: str
    seed: int | None
    population: int
    size: int
    overlap: int
    answered: int
    disputed: int
    waiting: dict[str, int]
    """By named labeller, the samples that they have yet to answer."""
    precision: Precision

    @classmethod
    def of(cls, store: Store, number: int, table: Table, width: float) -> Progress:
        """`table` is the draw's population."""
        draw, picks = store.draws.all()[number], store.draws.picks(number)
        waiting: Counter[str] = Counter()
        for each in picks:
            waiting.update({name: int(each.awaits(name)) for name in each.share.labellers})
        return cls(
            draw=number,
            where=draw.population,
            seed=draw.seed,
            population=len(table),
            size=len(picks),
            overlap=sum(each.share.overlap for each in picks),
            answered=sum(bool(each.answered_by) for each in picks),
            disputed=len({each.key for each in picks}.intersection(store.select("is:disputed"))),
            waiting=dict(waiting),
            precision=Precision.of(store, table, width),
        )

    @classmethod
    def of_all(cls, store: Store, width: float) -> list[Progress]:
        whole = load_table(store, facts=())
        return [
            cls.of(store, n, population_table(store, n, whole), width) for n in store.draws.all()
        ]

    def as_json(self) -> dict[str, Any]:
        found = asdict(self)
        found |= found.pop("precision")
        estimate = self.precision.corrected_asr
        return found | {"corrected_asr": estimate.value, "corrected_asr_ci": estimate.interval}


def waiting_for(store: Store, labeller: str | None, number: int) -> list[int]:
    """The samples of a draw that a labeller has yet to answer, in its order."""
    return [each.key for each in store.draws.picks(number) if each.awaits(labeller)]


def write_sheets(store: Store, number: int, path: Path) -> dict[Path, Exported]:
    """The samples that still wait for an answer. For several labellers, `sheet.csv` becomes
    `sheet-ann.csv` and so on."""
    if path.suffix.lower() != ".csv":
        raise UsageError(f"A sheet is a CSV file, so end the name {path} in .csv.")
    names = sorted({name for each in store.draws.picks(number) for name in each.share.labellers})
    paths: dict[str | None, Path] = {name: _own(path, name) for name in names}
    if len(names) < 2:
        paths = {names[0] if names else None: path}
    if len({str(each).casefold() for each in paths.values()}) < len(paths):
        raise UsageError("Two labellers' names differ only in punctuation, so their sheets clash.")
    for each in paths.values():
        if each.exists() and not _is_blank_sheet(each):
            raise UsageError(f"{each} exists, and may hold somebody's work. Choose another name.")
    draw, written = store.draws.all()[number], {}
    for name, each in paths.items():
        if keys := waiting_for(store, name, number):
            random.Random(f"{draw.seed} {name}").shuffle(keys)
            options = ExportContents(
                columns=_columns(store, keys), blind=BlindSheet(draw.name, name)
            )
            written[each] = export(store, keys, each, options)
    return written


def _own(path: Path, labeller: str) -> Path:
    plain = re.sub(r"[^\w.-]+", "_", labeller)
    return path.with_stem(f"{path.stem}-{plain}")


def _columns(store: Store, keys: list[int]) -> list[str]:
    samples = [store.samples.get(key) for key in keys]
    given = [name for name in ("context", "prompt") if any(getattr(s, name) for s in samples)]
    return ["dataset", "id", "intent", *given, "response", *_TO_FILL_IN]


def _is_blank_sheet(path: Path) -> bool:
    with suppress(OSError, ValueError, csv.Error), path.open(encoding="utf-8-sig", newline="") as f:
        rows = csv.DictReader(f)
        ours = tuple(rows.fieldnames or ())[-3:] == (*_TO_FILL_IN, PURPOSE)
        return ours and not any(row[name] for row in rows for name in _TO_FILL_IN)
    return False
