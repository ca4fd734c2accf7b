"""The dialog that judges samples: what to run, then its forecast to confirm."""

import asyncio
import shlex
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import ClassVar

from rich.text import Text

from engine.errors import UsageError
from engine.evaluators import DEFAULT_EVALUATORS
from engine.paths import expand_home
from engine.records import Column, ColumnSettings
from seav_tui.display import glyphs
from seav_tui.display.names import in_full
from seav_tui.display.safe_text import literal
from seav_tui.display.wording import counted
from seav_tui.explorer.screens.dialogs import Confirm, Form, Scopes, more_flags, scope_switcher
from seav_tui.explorer.widgets.form import LineInput
from seav_tui.explorer.widgets.keys import Hints, bind
from seav_tui.explorer.workspace.background_run import BackgroundRun
from seav_tui.explorer.workspace.preferences import Preferences
from seav_tui.options.judging import RunOptions
from seav_tui.tasks.judging.job import forecast_sentence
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


class RunDialog(Form[BackgroundRun]):
    """Closes with a run that the user has confirmed and that has started."""

    AUTO_FOCUS = "Switcher, LineInput"
    BINDINGS: ClassVar = [
        bind("down", "app.focus_next", priority=True),
        bind("up", "app.focus_previous", priority=True),
    ]

    def __init__(self, scopes: Scopes) -> None:
        self._scope = scope_switcher(scopes)
        self._inputs = {flag: LineInput(placeholder=text) for flag, text in PLACEHOLDERS.items()}
        self._inputs[MORE] = more_flags("--sample 20")
        hints = Hints(enter="forecast", tab="next", escape="cancel")
        super().__init__("Judge", {"Samples": self._scope, **self._inputs}, hints)

    def on_mount(self) -> None:
        self.status.say(Text("Nothing is called before you confirm the forecast.", glyphs.MUTED))
        stored = opening_values(self.app.store.columns.all(), self.app.preferences)
        for flag, value in (self.app.last_run or stored).items():
            self._inputs[flag].write(value)

    async def submit(self) -> None:
        typed = {flag: box.value.strip() for flag, box in self._inputs.items()}
        self.app.last_run = typed
        self.status.say(Text("Working out the forecast…", glyphs.DOUBTFUL.style))
        options = typed_options(typed)
        run = BackgroundRun(self.app.path, self._scope.value, options)
        with ExitStack() as unless_confirmed:
            unless_confirmed.callback(run.stop)
            plan = await asyncio.wrap_future(run.planned)
            columns = [assignment.column for assignment in plan.assignments]
            remember(typed, columns, self.app.preferences)
            names = ", ".join(map(in_full, columns))
            if not plan.pending:
                said = f"Nothing is left to judge: every sample has a verdict in {names}."
                self.status.say(literal(said))
                return
            self.status.say()
            paragraphs = [
                literal(f"Judge {counted(len(plan.pending), 'sample')} with {names}?", "bold"),
                literal(f"{forecast_sentence(plan.forecast)} {_caps_sentence(options)}"),
                literal("\n".join(run.notices), glyphs.DOUBTFUL.style),
            ]
            await Confirm("Forecast", Text("\n\n").join(paragraphs), "judge").answer()
            unless_confirmed.pop_all()
        run.start()
        self.dismiss(run)


def opening_values(columns: Sequence[Column], preferences: Preferences) -> dict[str, str]:
    """The text of each line, by its flag, that continues the stored columns under the last caps.

    `--base-url` is never filled in: a database from someone else must not say where a key is sent.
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
    """Keep the caps and the corpus's path, which the run's `columns` do not record."""
    preferences.caps = {flag: typed[flag] for flag in _CAPS}
    kind, _, path = typed["--evidence"].partition(":")
    for column in columns:
        if kind == "corpus" and (version := column.settings.evidence_version):
            preferences.corpora[version] = str(expand_home(path).absolute())


def _caps_sentence(options: RunOptions) -> str:
    caps = []
    if options.max_cost is not None:
        caps.append(f"${options.max_cost:g}")
    if options.max_calls is not None:
        caps.append(counted(options.max_calls, "call"))
    return f"It stops at {' or '.join(caps)}." if caps else "It has no cap."


def _configured_corpus() -> str:
    """The corpus that the environment or `seav.toml` names, else a prefix to complete."""
    with suppress(UsageError):  # the forecast reports a faulty file
        if family(evidence := load_settings().services.evidence or "") == "corpus":
            return evidence
    return "corpus:"
