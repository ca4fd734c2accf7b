"""Refusing a request that cannot work, with the changes that would make it work."""

import shlex
from collections.abc import Callable, Mapping
from typing import Any

from engine.errors import UsageError
from seav_tui.options.judging import RunOptions


class Remedy:
    """One remedy on: a sentence, and the fields of the request to change for it, if any."""

    def __init__(self, says: str, **changes: Any) -> None:
        self.says, self.changes = says, changes


class RemedyToFillIn(Remedy):
    """A remedy with words in capitals, such as PATH, which the user has to fill in."""


class CannotRun(UsageError):
    """Raised before anything is paid for, in a dry run as in a real one."""

    def __init__(
        self, problem: str, *remedies: Remedy, exit_code: int = UsageError.exit_code
    ) -> None:
        self.problem, self.remedies, self.exit_code = problem, remedies, exit_code
        self.command: Callable[[Mapping[str, Any]], str] | None = None
        """Gives the whole command with a way's changes. Without it, a remedy shows their flags."""

    def __str__(self) -> str:
        return f"{self.problem}\n{self.advice()}".rstrip()

    def advice(self) -> str:
        """The remedies on, one after another."""
        return "\n".join(
            f"  {remedy.says}{self._spelled(remedy.changes)}" for remedy in self.remedies
        )

    def _spelled(self, changes: Mapping[str, Any]) -> str:
        if not changes:
            return ""
        return f"\n    {self.command(changes)}" if self.command else f" {_as_flags(changes)}"


def _as_flags(changes: Mapping[str, Any]) -> str:
    declared = RunOptions.declared()
    dropped = ", ".join(declared[name].flag for name in changes)
    return shlex.join(RunOptions(**changes).as_words()) or f"leave out {dropped}"
