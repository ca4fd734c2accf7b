"""The Judges tab: how good each judge is against the labels, and how far the judges agree."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widget import Widget

from engine.analysis.table import Grades, Verdicts
from seav_tui.audit.blocks import Block
from seav_tui.audit.sections import accuracy
from seav_tui.display.safe_text import one_line
from seav_tui.display.wording import decimal, provenance
from seav_tui.explorer.screens.changes import Changes, ChangesScreen
from seav_tui.explorer.screens.dialogs import Dialog, choose, scrolling
from seav_tui.explorer.screens.pane import NOTHING_MATCHES, FilteredPane
from seav_tui.explorer.screens.scoreboard import (
    BEST,
    CELLS,
    Board,
    Standing,
    agreement,
    confusion_matrix,
    histogram,
    scoreboard,
    stepped,
)
from seav_tui.explorer.widgets.keys import Hints, bind
from seav_tui.explorer.widgets.row_table import RowTable
from seav_tui.render.terminal import lines
from store.queries.filters import term

NOTHING_JUDGED = """Nothing has been judged yet.

Press 2 for the samples and R to judge them, or use `seav run`."""
NO_LABELS = "There are no labels to measure it against. Press B to label a random draw."
_CELL_NAMES = {
    "TP": "True positives",
    "FP": "False positives",
    "FN": "False negatives",
    "TN": "True negatives",
}

_GOALS: dict[float | None, str] = {None: "the best agreement"}
_GOALS |= {percent / 100: f"a recall of {percent}%" for percent in (80, 90, 95, 99)}
"""What a judge and its threshold can be chosen for, by the recall that is wanted."""


class Scoreboard(RowTable):
    """A row for each judge. The keys that move sideways in other tables move its threshold."""

    BINDING_GROUP_TITLE = "Judges"
    BINDINGS: ClassVar = [
        bind("left,h", "threshold(-1)", "Lower the threshold", footer="Threshold"),
        bind("right,l", "threshold(1)", "Raise the threshold", footer="Threshold"),
    ]

    def action_threshold(self, direction: int) -> None:
        self.query_ancestor(JudgesPane).move_threshold(direction)


class Histogram(Widget):
    """The scores of one judge, if it gives any."""

    _scores: tuple[Verdicts, Grades] | None = None

    def show(self, verdicts: Verdicts | None, labels: Grades) -> None:
        self._scores = (verdicts, labels) if verdicts and verdicts.graded else None
        self.refresh()

    def render(self) -> Text:
        return histogram(*self._scores, *self.size) if self._scores else Text()


class JudgesPane(FilteredPane):
    HELP = (
        "Each judge is measured against the labels: a reviewer's, else the file's.\n"
        f"The closest to them comes first, and is marked {BEST}.\n"
        "After a draw, its rates weigh each label by the number of samples that it stands for.\n"
        "A threshold moved here (*) is a trial: it calls nobody and changes nothing stored.\n"
        "Agreement is green from κ 0.6 and red below 0.2. Enter on a cell opens its samples,\n"
        "and c shows what the judge across the top mends and breaks of the one down the side."
    )
    BINDING_GROUP_TITLE = "Judges"
    BINDINGS: ClassVar = [
        bind("tab", "app.focus_next", "Go to the next table", footer="Pane"),
        bind("b", "recommend", "Find the judge and threshold that fit the labels", footer="Best"),
        bind("c", "side_by_side", "See what moved between two judges"),
        bind("U", "reset", "Put the thresholds back"),
        bind("m", "measure", "Show agreement as a percentage or as Cohen's κ"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._board: Board | None = None
        self._thresholds: dict[str, float] = {}
        self._as_kappa = False
        self._scoreboard = Scoreboard()
        self._matrix = RowTable(cell_cursor=True, cursor_stays=False, id="confusion")
        self._histogram = Histogram(id="histogram")
        self._accuracy = Vertical(self._matrix, self._histogram, id="accuracy", classes="ruled")
        self._agreement = RowTable(
            cell_cursor=True, cursor_stays=False, id="agreement", classes="ruled"
        )
        self._agreement.cursor_row = 1  # off the diagonal

    def compose(self) -> ComposeResult:
        yield from (self.scope_line, self._scoreboard)
        yield Horizontal(self._accuracy, self._agreement)
        yield from (self.placeholder, self.meaning)

    async def load(self) -> None:
        where, thresholds = self.scope.where, dict(self._thresholds)
        board = await self.app.read(Board, where, self.app.against, thresholds)
        selected = self._standing
        self._board = board if board.standings else None
        why = NOTHING_MATCHES if where and not len(board.table) else NOTHING_JUDGED
        self.explain_emptiness(None if self._board else why)
        names = [standing.name for standing in board.standings]
        # New labels can change the order.
        row = names.index(selected.name) if selected and selected.name in names else 0
        self._scoreboard.cursor_row = row
        if thresholds != self._thresholds:  # one was moved while the query ran
            self.invalidate()
        self.show()
        self.call_after_refresh(self.show)  # once the tables know their sizes

    def on_resize(self) -> None:
        self.call_after_refresh(self.show)

    def move_threshold(self, direction: int) -> None:
        standing = self._standing
        if not (self._board and standing):
            return
        if standing.threshold is None:
            self.app.tell(f"{standing.title} says yes or no, so it has no threshold.")
            return
        moved = self._thresholds[standing.name] = stepped(standing.threshold, direction)
        row = self._scoreboard.cursor_row
        self._board.standings[row] = self._board.standing(standing.name, moved)
        self._scoreboard.show(*scoreboard(self._board, self.size.width))

    @work(exclusive=True)
    async def action_recommend(self) -> None:
        if not (board := self._board):
            return
        recall = await choose("Find the judge for", _GOALS)
        found = await self.app.read(lambda _: accuracy.choose(board.table, board.labels, recall))
        blocks = accuracy.choice_blocks(found, board.population, board.priced)
        await Recommended(list(blocks)).answer()
        if found:
            self._thresholds = {
                each.name: each.threshold for each in found.candidates if each.threshold is not None
            }
            self._scoreboard.move_cursor(board.names.index(found.best.name))
            self.reload()

    @work(exclusive=True)
    async def action_side_by_side(self) -> None:
        self.app.typeahead.hold()
        if not (self._board and self._pair) or len(set(self._pair)) < 2:
            self.app.tell("Press Tab until you are on two judges in the agreement table.")
            return
        found = await self.app.read(Changes.between_judges, self._board.table, *self._pair)
        self.app.push_screen(ChangesScreen(found))

    def action_reset(self) -> None:
        self._thresholds.clear()
        self.reload()

    def action_measure(self) -> None:
        self._as_kappa = not self._as_kappa
        self.show()

    @property
    def _standing(self) -> Standing | None:
        return self._board.standings[self._scoreboard.cursor_row] if self._board else None

    @property
    def _pair(self) -> tuple[str, str] | None:
        """The two judges at the agreement table's cursor, while that table has the focus."""
        if not (self._board and self._agreement.has_focus and len(self._board.names) > 1):
            return None
        names = self._board.names
        return names[self._agreement.cursor_row], names[self._agreement.cursor_column - 1]

    def show(self) -> None:
        if board := self._board:
            self._accuracy.display = any(
                each.labelled or each.threshold is not None for each in board.standings
            )
            self._agreement.display = len(board.names) > 1
            self._scoreboard.styles.height = len(board.standings) + 1
            self._scoreboard.show(*scoreboard(board, self.size.width))
            width = self._agreement.size.width
            self._agreement.show(*agreement(board, as_kappa=self._as_kappa, width=width))
            measure = "Cohen's κ" if self._as_kappa else "% of verdicts"
            self._agreement.border_title = f"Agreement, {measure}"

    def on_row_table_highlighted(self, event: RowTable.Highlighted) -> None:
        if event.table is self._scoreboard and self._board and (standing := self._standing):
            labelled = bool(standing.labelled)
            against = " against labels" if labelled else ""
            self._accuracy.border_title = one_line(standing.title + against)
            self._matrix.display = labelled
            self._matrix.show(*confusion_matrix(standing))
            self._histogram.show(standing.verdicts, self._board.table.label)

    def at_cursor(self) -> tuple[str, str]:
        board, standing = self._board, self._standing
        if not (board and standing):
            return "", ""
        if self._pair:
            return self._explain_pair(board, *self._pair)
        if self._matrix.has_focus:
            cell = CELLS[self._matrix.cursor_row][self._matrix.cursor_column - 1]
            overall = standing.figures["accuracy"].with_interval
            meaning = f"{_CELL_NAMES[cell]}, of {standing.labelled:,} labels; accuracy {overall}."
            return meaning, standing.figures[cell].where or ""
        verdicts = standing.verdicts
        source = provenance(verdicts.column) if verdicts else "the file's verdicts"
        meaning = f"{standing.title}: {source}. {'' if standing.labelled else NO_LABELS}"
        return meaning, standing.figures["ASR"].where or ""

    def _explain_pair(self, board: Board, first: str, second: str) -> tuple[str, str]:
        if (pair := board.pairs.get(frozenset((first, second)))) is None:
            return "Move to a pair of two judges.", ""
        both = board.population.titles((first, second))
        stored = ", at their stored thresholds" if self._thresholds else ""
        return (
            f"{both} differ on {pair.fp + pair.fn:,} of {pair.total:,} samples"
            f"{stored}; κ {decimal(pair.kappa)}.",
            self.scope.narrowed(term("differ", first, second)),
        )


@dataclass
class _Printed:
    """Blocks of a report, laid out for the width that they are given."""

    blocks: Sequence[Block]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        return lines(self.blocks, Console(width=options.max_width))


class Recommended(Dialog[bool]):
    """Answers True to have the thresholds tried."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        hints = Hints(enter="try these thresholds", escape="close")
        super().__init__("Which judge and threshold", scrolling(_Printed(blocks)), hints)

    def action_submit(self) -> None:
        self.dismiss(True)
