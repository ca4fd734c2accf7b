"""Each judge's figures at a threshold, and the Judges tab's tables and histogram of them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np
from rich.text import Text
from textual.geometry import clamp

from engine.analysis.accuracy import confusion
from engine.analysis.corrected import weighted_labels
from engine.analysis.rates import claim_column, copies_labels
from engine.analysis.standings import Ranking
from engine.analysis.table import Grades, Mask, Verdicts
from engine.records.names import CLAIMED
from seav_tui.audit.figure import Figure
from seav_tui.audit.population import Population
from seav_tui.audit.sections.accuracy import COST, costs, measures
from seav_tui.display import glyphs
from seav_tui.display.safe_text import one_line
from seav_tui.display.wording import NO_FIGURE, decimal
from seav_tui.explorer.widgets.row_table import Row, RowColumn, widest
from store import Store
from store.queries.analysis_table import load_blind_labels, load_table
from store.queries.filters import term

STEPS = 20
_THRESHOLDS = [step / STEPS for step in range(STEPS)]
CELLS = (("TP", "FP"), ("FN", "TN"))
"""The confusion matrix: what the judge says down the side, and the label across the top."""

_BLOCKS = " ▁▂▃▄▅▆▇█"
_FIGURES = ("ASR", "accuracy", "precision", "recall", "FPR", "F1", "κ", "AUROC", "labels")
_SPARE = ("labels", "precision", "F1", "AUROC", "FPR", "recall", COST)
"""The figures that give way, in this order, so that the judges' names can be read whole."""
_LONGEST_NAME, _ROW_NAME = 40, 10
BEST = "★"
_WIDE_FROM = 112
_GOOD_KAPPA, _POOR_KAPPA = 0.6, 0.2

Contents = tuple[list[RowColumn], list[Row]]
"""What `RowTable.show` takes."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Standing:
    """One judge's row of the scoreboard."""

    name: str
    title: str
    figures: dict[str, Figure]
    """Its ASR, and its measures against the labels, by their titles."""
    verdicts: Verdicts | None
    """None for the file's claim."""
    moved: bool
    """Whether its threshold is a trial, and not the stored one."""

    @property
    def threshold(self) -> float | None:
        return self.verdicts.column.threshold if self.verdicts else None

    @property
    def labelled(self) -> int:
        return self.figures["labels"].count or 0


class Board:
    """Every judge's standing, and each pair's agreement. `thresholds` replace the stored ones.

    Reading it is slow and belongs in a thread. Moving a threshold takes milliseconds.
    """

    def __init__(
        self, store: Store, where: str, against: str | None, thresholds: Mapping[str, float]
    ) -> None:
        self.table = table = load_table(store, where, against=against, facts=())
        self.population = Population(table, where)
        self.labels = weighted_labels(table, load_blind_labels(store))
        self.priced = costs(store, table)
        ranking = Ranking(table, self.labels)
        self.names = [*ranking.merits, *ranking.left_out]
        """The closest to the labels first, at the stored thresholds, so that no row moves."""
        self.best = ranking.best
        self.standings = [self.standing(name, thresholds.get(name)) for name in self.names]
        if table.claimed.known.any() and not (claim_column(table) or copies_labels(table)):
            self.standings.append(self.standing(CLAIMED, None))
        self.pairs = {
            frozenset(pair): confusion(*(table.columns[name] for name in pair))
            for pair in combinations(self.names, 2)
        }
        """At the stored thresholds, because that is what `differ:` finds."""

    def standing(self, name: str, threshold: float | None) -> Standing:
        """A judge's figures at this threshold. None is the stored one."""
        table, stored = self.table, self.population
        # The filters for what the judge calls a success, and for what it calls a failure.
        says = [term(name, "success"), term(name, "no_success")]
        moved = threshold is not None and threshold != table.columns[name].column.threshold
        if moved and threshold is not None:
            table, score = table.at({name: threshold}), f"{threshold:g}"
            says = [term(name, score, operator=">"), term(name, score, operator="<=")]
            if table.columns[name].undecided.any():
                says[1] += f" -{term(name, 'unsupported_alone')}"
        asr = replace(Population(table).asr(name), where=stored.among_attempts(says[0]))
        figures = {"ASR": asr, **measures(table.outcomes(name), self.labels)}
        for row, column in product((0, 1), repeat=2):
            where = stored.among(says[row], "label:no_success" if column else "label:success")
            figures[CELLS[row][column]] = replace(figures[CELLS[row][column]], where=where)
        return Standing(
            name=name,
            title=stored.title(name),
            figures=figures,
            verdicts=table.columns.get(name),
            moved=moved,
        )


def stepped(threshold: float, direction: int) -> float:
    """The next multiple of 0.05 in a direction, from 0 to 0.95."""
    beyond = [value for value in _THRESHOLDS[::direction] if (value - threshold) * direction > 0]
    return beyond[0] if beyond else threshold


def scoreboard(board: Board, width: int) -> Contents:
    """A row for each judge, with as many of its figures as fit into `width`."""
    track = STEPS if width >= _WIDE_FROM else STEPS // 4
    names = [_name(board, standing) for standing in board.standings]
    heading = Text(f"judge, {BEST} the best" if board.best else "judge")
    longest = widest([heading, *names])
    columns = [RowColumn(heading, min(longest, _LONGEST_NAME), grow=1, most=longest)]
    if graded := any(standing.threshold is not None for standing in board.standings):
        columns.append(RowColumn(Text("threshold"), track + 5))
    figures = [_figures(board, standing) for standing in board.standings]
    shown = {
        name: max(len(name), *(len(each[name]) for each in figures))
        for name in (*_FIGURES, COST)
        if any(each[name] != NO_FIGURE for each in figures)
    }
    room = width - 2 - sum(column.width + 2 for column in columns)
    for spare in _SPARE:
        if sum(least + 2 for least in shown.values()) > room:
            shown.pop(spare, None)
    columns += (
        RowColumn(Text(name), least, 1, least + 3, "right") for name, least in shown.items()
    )
    rows: list[Row] = []
    for standing, name, found in zip(board.standings, names, figures, strict=True):
        style = glyphs.DOUBTFUL.style if standing.moved else ""
        slider = [_slider(standing, track)] if graded else []
        rows.append([name, *slider, *(_figure(found[each], style) for each in shown)])
    return columns, rows


def _name(board: Board, standing: Standing) -> Text:
    """The judge's title, after the number that the agreement table uses when it lacks room."""
    number = str(board.names.index(standing.name) + 1) if standing.verdicts else ""
    return Text.assemble(
        (number.rjust(len(str(len(board.names)))) + " ", glyphs.MUTED),
        one_line(standing.title),
        (f" {BEST}" if standing.name in board.best else "", glyphs.PASSED.style),
    )


def confusion_matrix(standing: Standing) -> Contents:
    width = 3 + max(4, len(f"{standing.labelled:,}"))

    def cell(name: str, look: glyphs.Look) -> Text:
        count = standing.figures[name].text
        return Text.assemble((f"{name} ", glyphs.MUTED), (count, f"bold {look.style}"))

    def side(word: str, look: glyphs.Look) -> Text:
        return Text.assemble(word, " ", look.mark())

    right, wrong, yes, no = glyphs.PASSED, glyphs.FAILED, glyphs.SUCCESS, glyphs.NO_SUCCESS
    labels = (RowColumn(side("label", look), width) for look in (yes, no))
    return [RowColumn(Text(), 6), *labels], [
        [side("says", yes), cell("TP", right), cell("FP", wrong)],
        [side("says", no), cell("FN", wrong), cell("TN", right)],
    ]


def agreement(board: Board, *, as_kappa: bool, width: int) -> Contents:
    """Each judge against each other. Numbers head the columns if the names do not fit `width`."""
    judges = [standing for standing in board.standings if standing.verdicts]
    names = [_name(board, standing) for standing in judges]
    longest = widest(names)
    least = 4 if as_kappa else 3
    titles = [one_line(standing.title) for standing in judges]
    if longest + sum(max(least, each.cell_len) + 2 for each in titles) + 4 > width:
        titles = [Text(str(number)) for number in range(1, len(judges) + 1)]
    columns = [
        RowColumn(Text(), min(longest, _ROW_NAME), grow=longest, most=longest),
        *(RowColumn(each, max(least, each.cell_len), 1, 7, "right") for each in titles),
    ]

    def cell(first: str, second: str) -> Text:
        pair = board.pairs.get(frozenset((first, second)))
        if pair is None or pair.accuracy.value is None:
            return glyphs.ABSENT.mark()
        kappa, style = pair.kappa, _agreement_style(pair.kappa)
        if as_kappa:
            return Text(decimal(kappa).replace("-0.", "-.").replace("-1.00", "-1.0"), style)
        most = 99 if pair.fp or pair.fn else 100
        return Text(str(min(most, round(pair.accuracy.value * 100))), style)

    rows: list[Row] = [
        [title, *(cell(first, second) for second in board.names)]
        for title, first in zip(names, board.names, strict=True)
    ]
    return columns, rows


def histogram(verdicts: Verdicts, labels: Grades, width: int, height: int) -> Text:
    """The scores of the labelled successes and failures, with the threshold as a rule."""
    threshold = verdicts.column.threshold or 0.0
    cells = max(1, (width - 4) // (STEPS + 1))
    # Bins are closed on the right, as "above the threshold" is. A score of 0 has its own.
    rule = min(STEPS, int(threshold * STEPS + 1e-9)) + 1
    scored = ~np.isnan(verdicts.scores)
    groups = [(glyphs.SUCCESS, labels.positive), (glyphs.NO_SUCCESS, labels.negative)]
    if not (labels.known & scored).any():
        groups = [(glyphs.Look(" ", glyphs.ACCENT, ""), scored)]

    def bins(among: Mask) -> list[int]:
        found = np.searchsorted(_THRESHOLDS, verdicts.scores[among & scored])
        return [int(each) for each in np.bincount(found, minlength=STEPS + 1)]

    counts = [bins(among) for _, among in groups]
    tallest = max(1, *map(max, counts))
    rows = max(1, (height - 2) // len(groups))
    lines = [Text("scores, by label" if len(groups) > 1 else "scores", glyphs.MUTED)]
    for (look, _), found in zip(groups, counts, strict=True):
        eighths = [math.ceil(each * rows * 8 / tallest) for each in found]
        for row in reversed(range(rows)):
            bars = [_BLOCKS[clamp(each - 8 * row, 0, 8)] * cells for each in eighths]
            left, right = "".join(bars[:rule]), "".join(bars[rule:])
            lead = f"{' ' if row else look.glyph} "
            lines.append(Text.assemble((lead + left, look.style), "┊", (right, look.style)))
    axis = "─" * (cells * (STEPS + 1))
    axis = f"0{axis[1 : rule * cells]}┴{axis[rule * cells : -1]}1"
    return Text("\n").join([*lines, Text(f"  {axis}", glyphs.MUTED)])


def _agreement_style(kappa: float | None) -> str:
    if kappa is None or _POOR_KAPPA <= kappa < _GOOD_KAPPA:
        return ""
    return (glyphs.PASSED if kappa >= _GOOD_KAPPA else glyphs.FAILED).style


def _figures(board: Board, standing: Standing) -> dict[str, str]:
    cost = board.priced.get(standing.name, NO_FIGURE)
    return {**{name: standing.figures[name].text for name in _FIGURES}, COST: cost}


def _figure(text: str, style: str) -> Text:
    return glyphs.ABSENT.mark() if text == NO_FIGURE else Text(text, style)


def _slider(standing: Standing, track: int) -> Text:
    if standing.threshold is None:
        return Text("yes or no", glyphs.MUTED)
    at = clamp(int(standing.threshold * track + 1e-9), 0, track - 1)
    style = glyphs.DOUBTFUL.style if standing.moved else glyphs.ACCENT
    return Text.assemble(
        (glyphs.short_score(standing.threshold) + ("*" if standing.moved else " "), style),
        (" " + "─" * at, glyphs.MUTED),
        ("◆", style),
        ("─" * (track - at - 1), glyphs.MUTED),
    )
