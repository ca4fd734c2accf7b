"""The dialog that judges samples: what to run, then its forecast to confirm."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from engine.errors import SeavError
from engine.evaluators import DEFAULT_EVALUATORS
from engine.records import Column
from seav_tui import glyphs
from seav_tui.background_run import BackgroundRun, Plan
from seav_tui.judging.choices import ColumnChoices, ServiceChoices
from seav_tui.report.wording import counted
from seav_tui.safe_text import literal
from seav_tui.screens.dialogs import Confirm, Dialog
from seav_tui.widgets.form import FormRow, scope_switcher
from seav_tui.widgets.hints import Hints
from seav_tui.widgets.line_input import LineInput
from seav_tui.widgets.notice import Notice

# Named as the flags of `seav run` are, because its advice names them.
_PLACEHOLDERS = {
    "--evaluators": ",".join(DEFAULT_EVALUATORS),
    "--judge": "gemini:MODEL, openai:MODEL or local",
    "--base-url": "only for an OpenAI-compatible server",
    "--evidence": "tavily, wikipedia, gemini, corpus:PATH or none",
    "--as": "a new column name, if the settings differ",
}


class JudgeDialog(Dialog[BackgroundRun]):
    """Answers with a run that the user has confirmed and that has started."""

    AUTO_FOCUS = "Switcher, LineInput"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "app.focus_next", show=False),
        Binding("up", "app.focus_previous", show=False),
    ]

    def __init__(self, scopes: Sequence[tuple[str, Sequence[int]]]) -> None:
        super().__init__("Judge")
        self._scopes = scopes
        self._scope = scope_switcher(scopes)
        self._inputs = {flag: LineInput(placeholder=text) for flag, text in _PLACEHOLDERS.items()}
        self._status = Notice(
            Text("Nothing is called before you confirm the forecast.", glyphs.MUTED),
            classes="status",
        )

    def body(self) -> ComposeResult:
        yield FormRow("Samples", self._scope)
        for flag, box in self._inputs.items():
            yield FormRow(flag, box)
        yield self._status
        yield Hints(("enter", "forecast"), ("tab", "next"), ("escape", "cancel"))

    def on_mount(self) -> None:
        earlier = self.explorer.last_run or _as_stored(self.explorer.store.columns.all())
        for flag, value in earlier.items():
            self._inputs[flag].write(value)

    def action_submit(self) -> None:
        self.spawn(self._forecast(), "forecast")

    async def _forecast(self) -> None:
        typed = {flag: box.value.strip() for flag, box in self._inputs.items()}
        self.explorer.last_run = typed
        self._status.say(Text("Working out the forecast…", glyphs.DOUBTFUL.style))
        run = BackgroundRun(
            self.explorer.path,
            self._scopes[self._scope.index][1],
            ColumnChoices(
                evaluators=typed["--evaluators"].replace(",", " ").split(),
                name=typed["--as"] or None,
            ),
            ServiceChoices(
                judge=typed["--judge"] or None,
                base_url=typed["--base-url"] or None,
                evidence=typed["--evidence"] or None,
            ),
        )
        confirmed = False
        try:
            confirmed = await self._confirm(await asyncio.wrap_future(run.planned))
        except SeavError as error:
            self._status.say(literal(str(error), glyphs.FAILED.style))
        finally:
            if not confirmed:
                run.stop()
        if confirmed:
            run.start()
            self.dismiss(run)

    async def _confirm(self, plan: Plan) -> bool:
        columns = ", ".join(plan.columns)
        if not plan.samples:
            self._status.say(literal(f"Nothing to do: every verdict of {columns} is there."))
            return False
        self._status.say(Text())
        question = Text("\n\n").join(
            [
                literal(f"Judge {counted(plan.samples, 'sample')} with {columns}?", "bold"),
                literal(plan.forecast),
                literal("\n".join(plan.notices), glyphs.DOUBTFUL.style),
            ]
        )
        return bool(await self.app.push_screen_wait(Confirm("Forecast", question, "judge")))


def _as_stored(columns: Sequence[Column]) -> dict[str, str]:
    """The choices that continue the stored columns.

    Never the endpoint: a database from someone else must not choose where a key is sent.
    """
    ours = [column for column in columns if column.evaluator == column.name]
    settings = {name: value for column in reversed(ours) for name, value in column.settings.items()}
    evidence = str(settings.get("evidence", ""))
    return {
        "--evaluators": ",".join(column.name for column in ours),
        "--judge": str(settings.get("judge", "")),
        "--evidence": "corpus:" if evidence.startswith("corpus") else evidence,
    }
