"""The error for a run that cannot work, with the changes to its options that would mend it."""

import shlex
from collections.abc import Callable
from typing import Any

from engine.errors import UsageError
from seav_tui.options.judging import RunOptions


class Remedy:
    """A sentence of advice, and the options to change in order to follow it, if there are any."""

    def __init__(self, says: str, **changes: Any) -> None:
        self.says, self.changes = says, changes


class RemedyToFillIn(Remedy):
    """A remedy with words in capitals, such as PATH, which the user has to replace."""


class CannotRun(UsageError):
    """Raised before anything is paid for, in a dry run as in a real one."""

    def __init__(self, problem: str, *remedies: Remedy, exit_code: int = 2) -> None:
        self.problem, self.remedies, self.exit_code = problem, remedies, exit_code
        self.spell: Callable[..., str] = _as_flags
        """Puts a remedy's changes into words. The command line replaces it with whole commands."""

    def __str__(self) -> str:
        return f"{self.problem}\n{self.advice()}".rstrip()

    def advice(self) -> str:
        """The remedies, one under another."""
        return "\n".join(
            f"  {each.says}{self.spell(**each.changes) if each.changes else ''}"
            for each in self.remedies
        )


def _as_flags(**changes: Any) -> str:
    dropped = ", ".join(RunOptions.declared[name].flag for name in changes)
    return " " + (shlex.join(RunOptions(**changes).as_words()) or f"leave out {dropped}")
