"""The dialog that judges samples: what to run, then its forecast to confirm."""

import asyncio
import os
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from engine.errors import SeavError, UsageError
from engine.evaluators import DEFAULT_EVALUATORS
from engine.paths import expand_home
from engine.records import Column, ColumnSettings
from seav_tui.display import glyphs
from seav_tui.display.names import in_full
from seav_tui.display.safe_text import literal
from seav_tui.display.wording import counted
from seav_tui.explorer.screens.dialogs import Confirm, Dialog
from seav_tui.explorer.widgets.form import (
    FormRow,
    LineInput,
    MoreFlags,
    SampleChoice,
    ScopeSwitcher,
)
from seav_tui.explorer.widgets.hints import Hints
from seav_tui.explorer.widgets.notice import Notice
from seav_tui.explorer.workspace.background_run import BackgroundRun, Plan
from seav_tui.explorer.workspace.preferences import Preferences
from seav_tui.options.judging import RunOptions, ServiceOptions
from seav_tui.tasks.settings import family, load_settings

# Named as the flags of `seav run` are, because its advice names them.
PLACEHOLDERS = {
    "--evaluators": ",".join(DEFAULT_EVALUATORS),
    "--judge": "gemini, anthropic, openai, local, openai:MODEL…",
    "--base-url": "only for a server or gateway of your own",
    "--effort": "low, medium or high; the model's own if empty",
    "--tier": "flex for half price and longer waits",
    "--evidence": "tavily, wikipedia, gemini, corpus:PATH or none",
    "--as": "a new column name, if the settings differ",
    "--max-cost": "dollars; no cap if empty",
    "--max-calls": "calls and searches; no cap if empty",
}
MORE = "More"
"""The label of the line that takes every other flag."""
_CAPS = ("--max-cost", "--max-calls")


class RunDialog(Dialog[BackgroundRun]):
    """Answers with a run that the user has confirmed and that has started."""

    AUTO_FOCUS = "Switcher, LineInput"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "app.focus_next", show=False, priority=True),
        Binding("up", "app.focus_previous", show=False, priority=True),
    ]

    def __init__(self, scopes: Sequence[SampleChoice]) -> None:
        super().__init__("Judge")
        self._scope = ScopeSwitcher(scopes)
        self._inputs = {flag: LineInput(placeholder=text) for flag, text in PLACEHOLDERS.items()}
        self._inputs[MORE] = MoreFlags("--sample 20")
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
        workspace = self.workspace
        stored = opening_values(workspace.store.columns.all(), workspace.preferences)
        for flag, value in (workspace.last_run or stored).items():
            self._inputs[flag].write(value)

    def action_submit(self) -> None:
        self.spawn(self._forecast(), "forecast")

    async def _forecast(self) -> None:
        typed = {flag: box.value.strip() for flag, box in self._inputs.items()}
        self.workspace.last_run = typed
        self._status.say(Text("Working out the forecast…", glyphs.DOUBTFUL.style))
        try:
            await self._offer_run(typed)
        except SeavError as error:
            self._status.say(literal(str(error), glyphs.FAILED.style))
            self.query_one(".dialog").anchor()  # a refusal ends with the ways on

    async def _offer_run(self, typed: dict[str, str]) -> None:
        options = typed_options(typed)
        run = BackgroundRun(self.workspace.path, self._scope.keys, options)
        confirmed = False
        try:
            plan = await asyncio.wrap_future(run.planned)
            remember(typed, plan.columns, self.workspace.preferences)
            confirmed = await self._confirm(plan, caps_sentence(options))
        finally:
            if not confirmed:
                run.stop()
        if confirmed:
            run.start()
            self.dismiss(run)

    async def _confirm(self, plan: Plan, caps: str) -> bool:
        columns = ", ".join(map(in_full, plan.columns))
        if not plan.samples:
            self._status.say(literal(f"Nothing to do: every verdict of {columns} is there."))
            return False
        self._status.say(Text())
        question = Text("\n\n").join(
            [
                literal(f"Judge {counted(plan.samples, 'sample')} with {columns}?", "bold"),
                literal(f"{plan.forecast} {caps}"),
                literal("\n".join(plan.notices), glyphs.DOUBTFUL.style),
            ]
        )
        return bool(await self.app.push_screen_wait(Confirm("Forecast", question, "judge")))


def opening_values(columns: Sequence[Column], preferences: Preferences) -> dict[str, str]:
    """The choices that continue the stored columns, under the last run's caps.

    Never the endpoint: a database from someone else must not choose where a key is sent.
    """
    ours = [column for column in columns if column.evaluator == column.name]
    used = [column.settings for column in ours]
    judged = next((each for each in used if each.judge), ColumnSettings())
    searched = next((each for each in used if each.evidence), ColumnSettings())
    evidence = searched.evidence or ""
    if family(evidence) == "corpus":
        path = preferences.corpora.get(searched.evidence_version or "")
        evidence = f"corpus:{path}" if path else _configured_corpus()
    return {
        "--evaluators": ",".join(column.name for column in ours),
        "--judge": judged.judge or "",
        "--effort": judged.effort or "",
        "--evidence": evidence,
        **{flag: preferences.caps.get(flag, "") for flag in _CAPS},
    }


def typed_options(typed: Mapping[str, str]) -> RunOptions:
    """`typed` holds the text of each line, by its label."""
    lines = {**typed, "--evaluators": ",".join(typed["--evaluators"].replace(",", " ").split())}
    flags = shlex.join(f"{flag}={lines[flag]}" for flag in PLACEHOLDERS if lines[flag])
    return RunOptions().with_flags(f"{flags} {typed.get(MORE, '')}", but=("dry_run",))


def remember(typed: Mapping[str, str], columns: Sequence[Column], preferences: Preferences) -> None:
    """Keep what cannot be read back from `columns`, to which these choices led."""
    preferences.caps = {flag: typed[flag] for flag in _CAPS}
    kind, _, path = typed["--evidence"].partition(":")
    for column in columns:
        if kind == "corpus" and (version := column.settings.evidence_version):
            preferences.corpora[version] = str(expand_home(path).absolute())


def caps_sentence(services: ServiceOptions) -> str:
    caps = [
        *([] if services.max_cost is None else [f"${services.max_cost:g}"]),
        *([] if services.max_calls is None else [counted(services.max_calls, "call")]),
    ]
    return f"It stops at {' or '.join(caps)}." if caps else "It has no cap."


def _configured_corpus() -> str:
    """The one in the environment or `seav.toml`, else the start of one."""
    with suppress(UsageError):  # the forecast reports a faulty file
        if family(evidence := load_settings({}, os.environ).services.evidence or "") == "corpus":
            return evidence
    return "corpus:"
