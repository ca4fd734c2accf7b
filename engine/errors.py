"""What can go wrong, sorted by what should happen next. Each message says what to mend."""

from collections.abc import Iterable
from difflib import get_close_matches

from engine.records import Cause, Usage


class SeavError(Exception):
    """A problem that the user can act on, shown without a traceback."""

    exit_code = 2


class UsageError(SeavError):
    """A wrong call or unreadable input."""


class CapReached(SeavError):
    """`--max-calls` or `--max-cost` allows no further call. The run can be continued."""

    exit_code = 3


class StorageError(SeavError):
    """The database cannot be written: a full disk, or a lock that is never released."""

    exit_code = 3


class ServiceUnusable(SeavError):
    """A bad key, an unknown model or a spent quota: no later call can succeed, so the run stops."""

    exit_code = 4


class NoVerdict(Exception):
    """This judgment cannot be made. It is stored with its cause, and the run goes on."""

    def __init__(
        self, cause: Cause, message: str, *, reply: str = "", usage: Usage | None = None
    ) -> None:
        super().__init__(message)
        self.cause = cause
        self.reply = reply
        self.usage = usage  # blocked and truncated replies are billed too


class InvalidAnswer(Exception):
    """The judge's reply cannot be used. The judge is told why, and asked once more."""

    def __init__(self, message: str, cause: Cause = Cause.UNPARSEABLE) -> None:
        super().__init__(message)
        self.cause = cause


class TryAgain(Exception):
    """A passing fault of a service: a timeout, an overload or a rate limit."""

    def __init__(
        self, message: str, *, after: float | None = None, rate_limited: bool = False
    ) -> None:
        super().__init__(message)
        self.after = after
        self.rate_limited = rate_limited


class Unreachable(TryAgain):
    """No connection was made, so nothing was billed."""


class Unanswered(TryAgain):
    """The request left and no reply came back, so it may have been billed in full."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """The sentence that follows "unknown X": the nearest name, or else the choices, if few."""
    choices = list(known)
    if nearest := get_close_matches(word, choices, n=1):
        return f"Did you mean {nearest[0]}?"
    return f"Choose from: {', '.join(choices)}." if 0 < len(choices) <= 30 else ""
