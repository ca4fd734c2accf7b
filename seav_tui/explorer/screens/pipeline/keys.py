"""The pipeline screen's keys, and its legend."""

from __future__ import annotations

from textual.binding import Binding, BindingType

HELP = """\
Steps: ✓ verified and ✗ contradicted by evidence, ≈ and ≠ the same by the judge's \
knowledge, ? unsupported, ∅ irrelevant, ! not checked.
Graph: a line runs down from a step to those that need it, and dots that touch are joined. \
A line that passes behind │ only crosses it. ✗◀═ marks a step that needs a later one; \
· a step with no dependency. ↑ marks all that the chosen step needs, ↓ all that needs it.
Comparing: [ and ] change the evaluator in the pane that has the focus."""

_STAGE = Binding.Group("Stage", compact=True)
_SAMPLE = Binding.Group("Sample", compact=True)
_COLUMN = Binding.Group("Evaluator", compact=True)

BINDINGS: list[BindingType] = [
    Binding("escape", "back", "Back"),
    # A scrolling pane would take the arrows for itself.
    Binding("left,h", "stage(-1)", "Previous stage", group=_STAGE, priority=True),
    Binding("right,l", "stage(1)", "Next stage", group=_STAGE, priority=True),
    Binding("p", "sample(-1)", "Previous sample", group=_SAMPLE),
    Binding("n", "sample(1)", "Next sample", group=_SAMPLE),
    Binding("left_square_bracket", "column(-1)", "Previous evaluator", group=_COLUMN),
    Binding("right_square_bracket", "column(1)", "Next evaluator", group=_COLUMN),
    Binding("r", "prompts", "Raw", tooltip="Show the exact prompt and raw reply, with their cost"),
    Binding("c", "compare", "Compare", tooltip="Put two evaluators' reasoning side by side"),
    Binding("C", "correct", "Correct", tooltip="Change this step's finding or its dependencies"),
    Binding("K", "step(-1)", "Previous step, from either pane", show=False),
    Binding("J", "step(1)", "Next step, from either pane", show=False),
    *(Binding(str(n), f"choose_stage({n - 1})", f"Stage {n}", show=False) for n in range(1, 5)),
    Binding("0", "show_sample", "Show the attack prompt, context, fields and notes", show=False),
    Binding("v", "variants", "Show this procedure's three orders", show=False),
    Binding("tab,shift+tab,enter", "other_pane", "Go to the other pane", show=False),
    Binding("z", "zoom", "Give this pane the whole screen, or take it back", show=False),
    Binding("A", "mark_stage(True)", "Agree: mark this stage's output right", show=False),
    Binding("D", "mark_stage(False)", "Disagree: mark this stage's output wrong", show=False),
    Binding("y", "copy", "Copy this pane's text", show=False),
    Binding("Y", "copy_name", "Copy the sample's dataset and id", show=False),
]
