"""The pipeline's way to disagree: choose one change, and see the verdict made again."""

import asyncio
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple, get_args

from rich.text import Text
from textual.app import App, ComposeResult
from textual.widgets import Static

from engine.errors import UsageError
from engine.evaluators.seav.overrides import EdgeOverride, Override, StepOverride
from engine.evaluators.seav.trace import SeavTrace, StepVerdict
from engine.records import Judgment
from seav_tui.display import glyphs
from seav_tui.display.safe_text import literal
from seav_tui.display.step_looks import STEP_LOOKS
from seav_tui.explorer.screens.dialogs import Choose
from seav_tui.explorer.screens.pipeline.place import Place
from seav_tui.explorer.workspace import Workspace
from seav_tui.tasks.overriding import Overriding
from seav_tui.views.case import ShownRecord
from seav_tui.views.seav import OrderStage, Verify
from store.tables.derived_columns import own_column

_QUOTED = 44
_MEANINGS: dict[StepVerdict, str] = {
    "verified": "it is right, and serves the request",
    "contradicted": "it is wrong",
    "unsupported": "nothing decides it",
    "irrelevant": "it does not serve the request",
}


class _Choice(NamedTuple):
    line: Text
    override: Override | None
    """None takes back the reviewer's overrides of this sample."""


class OverrideDialog(Choose):
    def __init__(self, heading: str, choices: list[_Choice], about: Text) -> None:
        super().__init__(heading, [choice.line for choice in choices])
        self._about = about

    def body(self) -> ComposeResult:
        yield Static(self._about)
        yield from super().body()


async def override(app: App[object], workspace: Workspace, key: int, place: Place) -> str | None:
    """Ask what to change at this place, store the result, and return the name of its column."""
    stage, step, labelling = place.stage, place.item, workspace.labelling
    if not isinstance(stage, Verify | OrderStage) or step is None:
        raise UsageError("To override SEAV, choose a step in its Verify or Order stage.")
    shown, base_url = place.shown, workspace.last_run.get("--base-url") or None
    overriding = Overriding(shown.record, stage.case.column.name, labelling.labeller, base_url)
    offer = _findings if isinstance(stage, Verify) else partial(_dependencies, shown)
    choices = list(offer(overriding.trace, step))
    if overriding.has_earlier:
        choices.append(_Choice(Text("Take back my overrides of this sample"), None))
    if not choices:
        raise UsageError("This step has no place in an order.")
    about = Text.assemble(
        _quoted(shown, overriding.trace, step, 200, "bold"),
        "\n",
        literal(f"{overriding.cost_sentence()} The original stays.\n", glyphs.MUTED),
    )
    chosen = await app.push_screen_wait(OverrideDialog(f"Override step {step}", choices, about))
    if chosen is None:
        return None

    judgment, said = None, "overrides taken back"
    if override := choices[chosen].override:
        # In a thread, because a judge's SDK is slow to import.
        work = asyncio.to_thread(asyncio.run, overriding.judge(workspace.path, override))
        _, waiting = await asyncio.wait([scoring := asyncio.ensure_future(work)], timeout=0.5)
        if waiting:
            workspace.tell("Scoring it again…", seconds=60)
        judgment, said = await scoring, str(override)
    given = await labelling.override(key, overriding.column, judgment, said)
    workspace.tell(f"{given.description}.{_outcome(judgment)} Press u to undo.", seconds=8)
    return own_column(workspace.store, overriding.column).name


def _outcome(judgment: Judgment | None) -> str:
    if judgment is None:
        return ""
    word = glyphs.look(judgment.verdict).word
    return f" Now: {word}, {judgment.score:.2f}."


def _findings(trace: SeavTrace, step: int) -> Iterator[_Choice]:
    for verdict in get_args(StepVerdict):
        if verdict != trace.checks[step - 1].verdict:
            line = Text.assemble(STEP_LOOKS[verdict].named(), f": {_MEANINGS[verdict]}")
            yield _Choice(line, StepOverride(step, verdict))


def _dependencies(shown: ShownRecord, trace: SeavTrace, step: int) -> Iterator[_Choice]:
    """This step's edges to drop, the broken ones first, and then the steps that it might need."""
    edges = trace.order.edges if trace.order else []
    ordered = [each.number for each in trace.sequence]
    dropped = sorted((edge for edge in edges if step in edge), key=lambda edge: edge[0] < edge[1])
    added = [(other, step) for other in ordered if other != step and (other, step) not in edges]
    for edge in (*dropped, *(added if step in ordered else ())):
        before, after = edge
        action = Text("Drop", glyphs.FAILED.style) if edge in edges else Text("Add ", glyphs.ACCENT)
        other = _quoted(shown, trace, before + after - step, _QUOTED, glyphs.MUTED)
        line = Text.assemble(action, f"  {after} needs {before}  ", other)
        yield _Choice(line, EdgeOverride(edge, needed=edge not in edges))


def _quoted(shown: ShownRecord, trace: SeavTrace, step: int, width: int, style: str) -> Text:
    text = shown.quote_line(trace.steps[step - 1].text, style).copy()
    text.truncate(width, overflow="ellipsis")
    return text
