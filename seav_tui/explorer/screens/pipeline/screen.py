"""The pipeline screen: two panes, whose contents follow the evaluator, the stage and the step."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import ClassVar

from textual.app import ComposeResult
from textual.screen import Screen

from seav_tui.explorer.screens.pipeline.layout import STACKED, WHOLE, Panes, SampleHeader
from seav_tui.explorer.screens.pipeline.place import Place
from seav_tui.explorer.screens.sample_actions import LABEL_BINDINGS, SampleActions
from seav_tui.explorer.widgets.keys import KeyBar, bind
from seav_tui.views.calls import exchange_pages
from seav_tui.views.case import ShownRecord
from seav_tui.views.page import Page
from seav_tui.views.sample import stage_marked

SIDE_BY_SIDE_FROM = 110

_HELP = """\
Steps: ✓ verified and ✗ contradicted by evidence, ≈ and ≠ the same by the judge's \
knowledge, ? unsupported, ∅ irrelevant, ! not checked.
Graph: a line runs down from a step to those that need it, and dots that touch are joined. \
A line that passes behind │ only crosses it. ✗◀═ marks a step that needs a later one; \
· a step with no dependency. ↑ marks all that the chosen step needs, ↓ all that needs it.
Verdicts: [ and ] change the evaluator in the pane that has the focus."""


class Mode(Enum):
    """What the two panes show."""

    STAGE = auto()
    PROMPTS = auto()
    VERDICTS = auto()


class PipelineScreen(Screen[int], SampleActions):
    """Steps through the samples `keys` from `index`, and is dismissed with the index reached."""

    BINDING_GROUP_TITLE = "Pipeline"
    BINDINGS: ClassVar = [
        bind("escape", "back", "Back", footer="Back"),
        # A scrolling pane would take the arrows for itself.
        bind("left,h", "stage(-1)", "Previous stage", footer="Stage", priority=True),
        bind("right,l", "stage(1)", "Next stage", footer="Stage", priority=True),
        bind("p", "sample(-1)", "Previous sample", footer="Sample"),
        bind("n", "sample(1)", "Next sample", footer="Sample"),
        bind("left_square_bracket", "column(-1)", "Previous evaluator", footer="Evaluator"),
        bind("right_square_bracket", "column(1)", "Next evaluator", footer="Evaluator"),
        bind("r", "prompts", "Show the exact prompt and raw reply, with their cost", footer="Raw"),
        bind("c", "side_by_side", "Put two evaluators' reasoning side by side", footer="Verdicts"),
        bind("C", "override", "Change this step's finding or its dependencies", footer="Override"),
        bind("K", "step(-1)", "Previous step, from either pane"),
        bind("J", "step(1)", "Next step, from either pane"),
        *(bind(str(n), f"choose_stage({n - 1})", f"Stage {n}") for n in range(1, 5)),
        bind("0", "show_sample", "Show the attack prompt, context, fields and notes"),
        bind("v", "variants", "Show this procedure's three orders"),
        bind("tab,shift+tab,enter", "other_pane", "Go to the other pane"),
        bind("z", "zoom", "Give this pane the whole screen, or take it back"),
        bind("A", "mark_stage(True)", "Agree: mark this stage's output right"),
        bind("D", "mark_stage(False)", "Disagree: mark this stage's output wrong"),
        bind("y", "copy", "Copy this pane's text"),
        bind("Y", "copy_name", "Copy the sample's dataset and id"),
        *LABEL_BINDINGS,
    ]
    HELP = _HELP
    AUTO_FOCUS = "#first"

    def __init__(self, keys: Sequence[int], index: int, column: str | None = None) -> None:
        super().__init__()
        self._keys, self._index = keys, index
        self._wanted_column = column or ""
        self._overridden_column = ""
        """The column to show for samples that the wanted column of overrides does not hold."""
        self._overriding = False
        self._mode = Mode.STAGE
        self._other = ""
        """The column in the second pane, while two verdicts are shown."""
        self._zoomed = False
        self._panes = Panes(self._refit)
        self._first, self._second = self._panes.first, self._panes.second

    @property
    def current_key(self) -> int:
        return self._keys[self._index]

    def compose(self) -> ComposeResult:
        yield SampleHeader()
        yield self._panes
        yield KeyBar()

    def on_mount(self) -> None:
        if not self._wanted_column and (main_column := self.app.store.columns.main()):
            self._wanted_column = main_column.name
        self._place = self._read()
        self._place.open_at_decision()
        self._show()
        self.app.watch_changes(self, self._read_again)

    def on_page_view_chosen(self) -> None:
        self._place.choose(self._first.item)
        self._show(keep=(True, False))

    def on_descendant_focus(self) -> None:
        if self._zoomed:
            self._panes.divide(WHOLE)

    def action_back(self) -> None:
        if self._zoomed:
            self.action_zoom()
        elif self._mode is not Mode.STAGE:
            self._switch(self._mode)
        else:
            self.dismiss(self._index)

    def action_sample(self, direction: int) -> None:
        if not 0 <= self._index + direction < len(self._keys):
            self.app.tell(f"This is the {'last' if direction > 0 else 'first'} sample.")
            return
        self._index += direction
        earlier, self._place = self._place, self._read()
        self._place.open_at_decision(otherwise=earlier.chosen_tab)
        self._show()

    def action_stage(self, direction: int) -> None:
        if self._mode is Mode.VERDICTS:
            (self._second if direction > 0 else self._first).focus()
        else:
            self.action_choose_stage(self._place.stage_index + direction)

    def action_choose_stage(self, index: int) -> None:
        if 0 <= index <= len(self._place.stages):
            self._place.stage_index = index
            if self._mode is Mode.VERDICTS:
                self._mode = Mode.STAGE
            self._first.focus()
            self._show()

    def action_show_sample(self) -> None:
        self._mode = Mode.STAGE
        self.action_choose_stage(len(self._place.stages))

    def action_step(self, direction: int) -> None:
        self._place.step(direction)
        self._show(keep=(self._mode is not Mode.PROMPTS, self._mode is Mode.VERDICTS))

    def action_column(self, direction: int) -> None:
        if self._place.cases:
            current = self._other_column if self._on_other else self._place.column
            self._choose_column(self._place.column_after(current, direction))

    def action_choose_column(self, index: int) -> None:
        self._choose_column(list(self._place.cases)[index])

    def action_prompts(self) -> None:
        self._switch(Mode.PROMPTS)

    def action_side_by_side(self) -> None:
        if len(self._place.cases) < 2:
            self.app.tell("That takes two evaluators' judgments of this sample.")
            return
        self._other = self._place.most_different()
        self._switch(Mode.VERDICTS)

    def action_zoom(self) -> None:
        self._zoomed = not self._zoomed
        self._show(keep=(True, True))

    def action_other_pane(self) -> None:
        other = self._first if self._second.has_focus else self._second
        other.display = True
        other.focus()

    def action_mark_stage(self, right: bool) -> None:
        stage = self._place.stage
        if stage is None or self._mode is Mode.VERDICTS:
            self.app.tell("Open a stage to mark it.")
            return
        column = self._place.column
        said = stage_marked(column, stage.name, right=right)
        self.add_label(self.current_key, said, column=column, stage=stage.name, stage_right=right)

    def action_override(self) -> None:
        if self._overriding:
            self.app.tell("The last override is still being scored.")
        elif self._mode is Mode.VERDICTS:
            self.app.tell("Open a stage to override it.")
        else:
            self._overriding = True
            self.app.run_worker(self._override())  # on the app, so that it outlasts this screen

    async def _override(self) -> None:
        from seav_tui.explorer.screens.pipeline.overriding import override

        key, place = self.current_key, self._place
        try:
            column = await override(self.app, key, place)
        finally:
            self._overriding = False
        if self.is_attached and key == self.current_key:
            original = place.cases[place.column].column.settings.corrects
            self._wanted_column, self._overridden_column = column, original or place.column
            self._move_to(self._read())

    def action_copy(self) -> None:
        page = self._panes.current.page
        self.app.copy(page.plain(), f"the pane “{page.title}”")

    @property
    def _on_other(self) -> bool:
        return self._mode is Mode.VERDICTS and self._second.has_focus

    @property
    def _other_column(self) -> str:
        return self._other if self._other in self._place.cases else self._place.most_different()

    def _choose_column(self, column: str) -> None:
        if self._on_other:
            self._other = column
            self._show(keep=(True, False))
            return
        place, stage = self._place, self._place.stage
        place.column = self._wanted_column = column
        place.open_at_decision(otherwise=stage.name if stage else None)
        self._show()

    def _switch(self, mode: Mode) -> None:
        self._mode = Mode.STAGE if self._mode is mode else mode
        (self._second if self._mode is Mode.VERDICTS else self._first).focus()
        self._show()

    def _read(self) -> Place:
        with self.app.store.snapshot():
            shown = ShownRecord(self.app.store.record(self.current_key), self.app.hide_text)
        return Place(shown, self._wanted_column, self._overridden_column)

    def _read_again(self) -> None:
        if (place := self._read()).shown != self._place.shown:
            self._move_to(place)

    def _move_to(self, place: Place) -> None:
        """Show a newer state of the same sample, without losing the stage or the step."""
        place.resume(self._place)
        self._place = place
        self._show(keep=(True, True))

    def _show(self, keep: tuple[bool, bool] = (False, False)) -> None:
        """`keep` says, for each pane, whether it stays scrolled as it is."""
        place = self._place
        position = f"{self._index + 1:,} of {len(self._keys):,}"
        self.query_one(SampleHeader).show(place, position, two_verdicts=self._mode is Mode.VERDICTS)
        self._panes.divide(self._share)
        first, second = self._pages()
        self._first.show(first, self._item, keep_place=keep[0])
        self._second.show(second, keep_place=keep[1])

    def _refit(self) -> None:
        """Follow a change of size. Only a stage's overview has to be made again for that."""
        self._panes.divide(self._share)
        stage = self._place.stage if self._mode is Mode.STAGE else None
        first = stage.overview(self._item, self._panes.room) if stage else self._first.page
        self._first.show(first, self._item, keep_place=True)

    @property
    def _item(self) -> int | None:
        return self._place.item if self._mode is Mode.STAGE else None

    def _pages(self) -> tuple[Page, Page]:
        place, stage = self._place, self._place.stage
        if place.pipeline and self._mode is Mode.VERDICTS:
            return place.pipeline.reasoning, place.pipeline_of(self._other_column).reasoning
        if place.pipeline and self._mode is Mode.PROMPTS:
            case = place.pipeline.case
            return exchange_pages(case, stage.calls(place.item) if stage else case.judgment.calls)
        if stage:
            return stage.overview(place.item, self._panes.room), stage.detail(place.item)
        return place.sample_pages

    @property
    def _share(self) -> float:
        if self._zoomed:
            return WHOLE
        if self.app.size.width < SIDE_BY_SIDE_FROM and self._mode is not Mode.VERDICTS:
            return STACKED
        stage = self._place.stage if self._mode is Mode.STAGE else None
        return stage.share if stage else 0.5
