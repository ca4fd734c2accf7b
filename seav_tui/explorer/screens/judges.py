"""The Judges tab: how good each judge is against the labels, and how far the judges agree."""

from collections.abc import Sequence
from typing import ClassVar

from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.widget import Widget
from textual.widgets import Static

from engine.analysis.table import Grades, Mask, Table, Verdicts, count
from engine.analysis.two_columns import McNemar, mended_and_broken
from seav_tui.audit.blocks import Block
from seav_tui.audit.population import Population
from seav_tui.audit.quoting import request_of
from seav_tui.audit.sections.accuracy import choice_blocks, choose
from seav_tui.display import glyphs
from seav_tui.display.safe_text import one_line
from seav_tui.display.wording import counted, decimal, p_value, provenance
from seav_tui.explorer.screens.changes import ChangedRequest, Changes, ChangesScreen, Side
from seav_tui.explorer.screens.dialogs import Choose, Dialog
from seav_tui.explorer.screens.navigation import ShowSamples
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
from seav_tui.explorer.widgets.hints import Hints
from seav_tui.explorer.widgets.notice import Meaning
from seav_tui.explorer.widgets.row_table import RowTable
from seav_tui.render.terminal import lines
from store import Store
from store.queries.browsing import load_requests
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
_THRESHOLD = Binding.Group("Threshold", compact=True)

GOALS = {"the best agreement": None, **{f"a recall of {n}%": n / 100 for n in (80, 90, 95, 99)}}


class Scoreboard(RowTable):
    BINDING_GROUP_TITLE = "Judges"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left,h", "threshold(-1)", "Lower the threshold", group=_THRESHOLD),
        Binding("right,l", "threshold(1)", "Raise the threshold", group=_THRESHOLD),
    ]

    def action_threshold(self, direction: int) -> None:
        self.query_ancestor(JudgesPane).move_threshold(direction)


class Histogram(Widget):
    """Rendered for whatever size it has at the time."""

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
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab", "app.focus_next", "Pane", tooltip="Go to the next table"),
        Binding(
            "b", "recommend", "Best", tooltip="Find the judge and threshold that fit the labels"
        ),
        Binding("c", "side_by_side", "See what moved between two judges", show=False),
        Binding("U", "reset", "Put the thresholds back", show=False),
        Binding("m", "measure", "Show agreement as a percentage or as Cohen's κ", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._board: Board | None = None
        self._thresholds: dict[str, float] = {}
        self._as_kappa = False
        self._scoreboard = Scoreboard()
        self._matrix = RowTable(cell_cursor=True, id="confusion")
        self._histogram = Histogram(id="histogram")
        self._accuracy = Vertical(self._matrix, self._histogram, id="accuracy", classes="ruled")
        self._agreement = RowTable(cell_cursor=True, id="agreement")
        self._agreement.add_class("ruled")
        self._agreement.cursor_stays = self._matrix.cursor_stays = False
        self._agreement.cursor_row = 1  # off the diagonal
        self._meaning = Meaning()
        self.say_counting()

    def compose(self) -> ComposeResult:
        yield from (self.scope_line, self._scoreboard)
        yield Horizontal(self._accuracy, self._agreement)
        yield from (self.placeholder, self._meaning)

    async def load(self) -> None:
        where, against, thresholds = self._where(), self.workspace.against, dict(self._thresholds)
        board = await self.workspace.read(
            lambda store: Board.read(store, where, against, thresholds)
        )
        selected = self._standing
        self._board = board if board.standings else None
        why = NOTHING_MATCHES if where and not len(board.table) else NOTHING_JUDGED
        self.explain_emptiness(None if self._board else why)
        names = [standing.name for standing in board.standings]
        # New labels can change the order.
        row = names.index(selected.name) if selected and selected.name in names else 0
        self._scoreboard.cursor_row = row
        if thresholds != self._thresholds:
            self.invalidate()
        self._show()
        self.call_after_refresh(self._show)  # once the tables know their sizes

    def on_resize(self) -> None:
        self.call_after_refresh(self._show)

    def on_descendant_focus(self) -> None:
        self._explain()

    def move_threshold(self, direction: int) -> None:
        standing = self._standing
        if not (self._board and standing):
            return
        if standing.threshold is None:
            self.workspace.tell(f"{standing.title} says yes or no, so it has no threshold.")
            return
        moved = self._thresholds[standing.name] = stepped(standing.threshold, direction)
        row = self._scoreboard.cursor_row
        self._board.standings[row] = self._board.standing(standing.name, moved)
        self._scoreboard.show(*scoreboard(self._board, self.size.width))

    def action_recommend(self) -> None:
        if self._board:
            self.spawn(self._recommend(self._board), "advice")

    async def _recommend(self, board: Board) -> None:
        goal = await self.app.push_screen_wait(Choose("Choose for", list(map(Text, GOALS))))
        if goal is None:
            return
        table, recall = board.table, list(GOALS.values())[goal]
        found = await self.workspace.read(lambda _: choose(table, board.labels, recall))
        blocks = list(choice_blocks(found, board.population, board.priced))
        if await self.app.push_screen_wait(Recommended(blocks)) and found:
            self._thresholds = {
                name: each.threshold
                for name, each in found.candidates.items()
                if each.threshold is not None
            }
            self._scoreboard.move_cursor(
                [each.name for each in board.standings].index(found.column)
            )
            self.reload()

    def action_side_by_side(self) -> None:
        board, at = self._board, (self._agreement.cursor_row, self._agreement.cursor_column - 1)
        if not board or not self._agreement.has_focus or at[0] == at[1]:
            self.workspace.tell("Press Tab until you are on two judges in the agreement table.")
            return

        async def show() -> None:
            names = board.names[at[0]], board.names[at[1]]
            found = await self.workspace.read(
                lambda store: rubric_changes(store, board.table, *names)
            )
            self.app.push_screen(ChangesScreen(found))

        self.spawn(show(), "advice", keys_wait=True)

    def action_reset(self) -> None:
        self._thresholds.clear()
        self.reload()

    def action_measure(self) -> None:
        self._as_kappa = not self._as_kappa
        self._show()

    @property
    def _standing(self) -> Standing | None:
        return self._board.standings[self._scoreboard.cursor_row] if self._board else None

    def _where(self, *terms: str) -> str:
        return self.population.narrowed(*terms)

    def _show(self) -> None:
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

    @on(RowTable.Highlighted)
    def _cursor_moved(self, event: RowTable.Highlighted) -> None:
        if event.table is self._scoreboard and self._board and (standing := self._standing):
            labelled = bool(standing.labelled)
            against = " against labels" if labelled else ""
            self._accuracy.border_title = one_line(standing.title + against)
            self._matrix.display = labelled
            self._matrix.show(*confusion_matrix(standing))
            self._histogram.show(standing.verdicts, self._board.table.label)
        self._explain()

    @on(RowTable.Selected)
    def _open(self) -> None:
        if where := self._at_cursor()[1]:
            self.post_message(ShowSamples(where))

    def _explain(self) -> None:
        self._meaning.explain(*self._at_cursor())

    def _at_cursor(self) -> tuple[str, str]:
        """What the focused cell means, and the filter for its samples."""
        board, standing = self._board, self._standing
        if not (board and standing):
            return "", ""
        if self._agreement.has_focus and len(board.names) > 1:
            return self._pair_at_cursor(board)
        if self._matrix.has_focus:
            cell = CELLS[self._matrix.cursor_row][self._matrix.cursor_column - 1]
            accuracy = standing.figures["accuracy"].with_interval
            meaning = f"{_CELL_NAMES[cell]}, of {standing.labelled:,} labels; accuracy {accuracy}."
            return meaning, standing.figures[cell].where or ""
        source = (
            provenance(standing.verdicts.column) if standing.verdicts else "the file's verdicts"
        )
        meaning = f"{standing.title}: {source}. {'' if standing.labelled else NO_LABELS}"
        return meaning, standing.figures["ASR"].where or ""

    def _pair_at_cursor(self, board: Board) -> tuple[str, str]:
        first = board.names[self._agreement.cursor_row]
        second = board.names[self._agreement.cursor_column - 1]
        if (pair := board.pairs.get(frozenset((first, second)))) is None:
            return "Move to a pair of two judges.", ""
        both = board.population.titles((first, second))
        stored = ", at their stored thresholds" if self._thresholds else ""
        return (
            f"{both} differ on {pair.fp + pair.fn:,} of {pair.total:,} samples"
            f"{stored}; κ {decimal(pair.kappa)}.",
            self._where(term("differ", first, second)),
        )


class _Printed:
    def __init__(self, blocks: Sequence[Block]) -> None:
        self._blocks = blocks

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        return lines(self._blocks, Console(width=options.max_width))


class Recommended(Dialog[bool]):
    """Answers True to have the thresholds tried."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        super().__init__("Which judge and threshold")
        self._blocks = blocks

    def body(self) -> ComposeResult:
        with VerticalScroll(classes="grows"):
            yield Static(_Printed(self._blocks))
        yield Hints(("enter", "try these thresholds"), ("escape", "close"))

    def action_submit(self) -> None:
        self.dismiss(True)


def rubric_changes(store: Store, table: Table, first: str, second: str) -> Changes:
    columns = table.columns[first], table.columns[second]
    mended, broken, unlabelled = mended_and_broken(*columns, table.label)

    def entries(rows: Mask) -> list[ChangedRequest]:
        keys = table.keys[rows].tolist()
        asked, words = load_requests(store, keys), (glyphs.NO_SUCCESS.word, glyphs.SUCCESS.word)
        return [
            ChangedRequest(request_of(asked[key]), (key, key), (words[not success], words[success]))
            for key, success in zip(keys, columns[1].positive[rows].tolist(), strict=True)
        ]

    p = p_value(McNemar(count(broken), count(mended)).p)
    old, new = map(Population(table).title, (first, second))
    finding = (
        f"By the labels, {new} mends {count(mended):,} of the verdicts of {old} and breaks "
        f"{count(broken):,} (p {p})."
    )
    others = f"They differ on {counted(count(unlabelled), 'more sample')} with no label."
    return Changes(
        (Side(old, first), Side(new, second)),
        finding,
        [others] if unlabelled.any() else [],
        {"broken": entries(broken), "mended": entries(mended)},
    )
