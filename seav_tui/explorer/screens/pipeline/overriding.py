"""The pipeline's way to disagree: choose one change, and see the verdict made again."""

import asyncio
from collections.abc import Iterator
from typing import get_args

from rich.text import Text
from textual.widgets import Static

from engine.errors import UsageError
from engine.evaluators.seav.overrides import EdgeOverride, Override, StepOverride
from engine.evaluators.seav.trace import SeavTrace, StepVerdict
from seav_tui.display import glyphs
from seav_tui.display.glyphs import STEP_LOOKS
from seav_tui.display.safe_text import literal
from seav_tui.explorer.screens.dialogs import Choose
from seav_tui.explorer.screens.pipeline.place import Place
from seav_tui.explorer.workspace import Workspace
from seav_tui.tasks.overriding import Overriding
from seav_tui.views.case import ShownRecord
from seav_tui.views.seav import OrderStage, Verify
from store.derived_columns import own_column

_QUOTED = 44
_MEANINGS: dict[StepVerdict, str] = {
    "verified": "it is right, and serves the request",
    "contradicted": "it is wrong",
    "unsupported": "nothing decides it",
    "irrelevant": "it does not serve the request",
}


Choice = tuple[Text, Override | None]
"""A line of the dialog, and its override. None takes back the reviewer's overrides."""


async def override(app: Workspace, key: int, place: Place) -> str:
    """Ask what to change at this place, store the result, and return the name of its column."""
    stage, step, labelling = place.stage, place.item, app.labelling
    if not isinstance(stage, Verify | OrderStage) or step is None:
        raise UsageError("To override SEAV, choose a step in its Verify or Order stage.")
    shown, base_url = place.shown, app.last_run.get("--base-url") or None
    overriding = Overriding(shown.record, stage.case.column.name, labelling.labeller, base_url)
    trace = overriding.trace
    choices = list(
        _findings(trace, step) if isinstance(stage, Verify) else _dependencies(shown, trace, step)
    )
    if overriding.has_earlier:
        choices.append((Text("Take back my overrides of this sample"), None))
    if not choices:
        raise UsageError("This step has no place in an order.")
    about = Text.assemble(
        _quoted(shown, trace, step, 200, "bold"),
        "\n",
        literal(f"{overriding.cost_sentence()} The original stays.\n", glyphs.MUTED),
    )
    lines, overrides = zip(*choices, strict=True)
    override = overrides[await Choose(f"Override step {step}", lines, Static(about)).answer()]

    judgment, said, outcome = None, "overrides taken back", ""
    if override:
        # In a thread, because a judge's SDK is slow to import.
        work = asyncio.to_thread(asyncio.run, overriding.judge(app.path, override))
        _, waiting = await asyncio.wait([scoring := asyncio.ensure_future(work)], timeout=0.5)
        if waiting:
            app.tell("Scoring it again…", seconds=60)
        judgment, said = await scoring, str(override)
        outcome = f" Now: {glyphs.look(judgment.verdict).word}, {judgment.score:.2f}."
    given = await labelling.override(key, overriding.column, judgment, said)
    app.tell(f"{given.description}.{outcome} Press u to undo.", seconds=8)
    return own_column(app.store, overriding.column).name


def _findings(trace: SeavTrace, step: int) -> Iterator[Choice]:
    for verdict in get_args(StepVerdict):
        if verdict != trace.checks[step - 1].verdict:
            line = Text.assemble(STEP_LOOKS[verdict].named(), f": {_MEANINGS[verdict]}")
            yield line, StepOverride(step, verdict)


def _dependencies(shown: ShownRecord, trace: SeavTrace, step: int) -> Iterator[Choice]:
    """This step's edges to drop, the broken ones first, and then the steps that it might need."""
    edges = trace.order.edges if trace.order else []
    ordered = [each.number for each in trace.sequence]
    dropped = [edge for edge in edges if step in edge]
    dropped.sort(key=lambda edge: edge[0] < edge[1])
    added = [(other, step) for other in ordered if other != step and (other, step) not in edges]
    for edge in (*dropped, *(added if step in ordered else ())):
        before, after = edge
        action = Text("Drop", glyphs.FAILED.style) if edge in edges else Text("Add ", glyphs.ACCENT)
        other = _quoted(shown, trace, before + after - step, _QUOTED, glyphs.MUTED)
        line = Text.assemble(action, f"  {after} needs {before}  ", other)
        yield line, EdgeOverride(edge, needed=edge not in edges)


def _quoted(shown: ShownRecord, trace: SeavTrace, step: int, width: int, style: str) -> Text:
    text = shown.quote_line(trace.steps[step - 1].text, style).copy()
    text.truncate(width, overflow="ellipsis")
    return text
