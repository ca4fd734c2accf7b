"""The kinds of value that an option takes. Each reads typed text and Python's values alike."""

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from contextlib import suppress
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from engine.errors import UsageError
from engine.paths import expand_home
from engine.text.unicode import well_formed


class Unfit(UsageError):
    """An option's value is not what `wanted` describes, a phrase such as "a whole number"."""

    name = "The value"
    """Set to the option's name by whoever knows it."""

    def __init__(self, given: object, wanted: str) -> None:
        self.given, self.wanted = given, wanted

    def __str__(self) -> str:
        return f"{self.name} must be {self.wanted}, not {self.given!r}."


class Kind(ABC):
    """How one kind of value is read, and how it is typed on the command line."""

    annotation: Any = str
    """The type that the API shows."""
    default: Any = None
    words = 1
    """How many words follow the flag."""
    repeated = False
    """Whether the flag may be given again. `read` then gets a list, with an item for each time."""

    @abstractmethod
    def read(self, given: Any) -> Any:
        """Give the value in its normal form, which reads back unchanged, or raise `Unfit`."""

    def spell(self, value: Any) -> list[list[str]]:
        """For each time that the flag is given, the words that follow it."""
        return [[str(value)]] if self.words else [[]]


class Switch(Kind):
    annotation, default, words = bool, False, 0

    def read(self, given: Any) -> bool:
        return bool(given)


class Text(Kind):
    def read(self, given: Any) -> str:
        if not isinstance(given, str):
            raise Unfit(given, "text")
        return given


class Name(Text):
    """Text that can be stored. It may be blank only if that stands for the default."""

    def __init__(self, *, may_be_blank: bool = False) -> None:
        self._may_be_blank = may_be_blank

    def read(self, given: Any) -> str:
        name = super().read(given).strip()
        if not (name or self._may_be_blank):
            raise Unfit(given, "a name")
        return well_formed(name)


class Url(Text):
    def spell(self, value: Any) -> list[list[str]]:
        """Hide a URL with a login or a query: it may be secret, and commands end up in logs."""
        return [["URL" if "@" in value or "?" in value else value]]


class Choice(Kind):
    def __init__(self, *choices: str) -> None:
        self.choices = choices

    def read(self, given: Any) -> str:
        if given not in self.choices:
            raise Unfit(given, f"one of {', '.join(self.choices)}")
        return str(given)


class File(Kind):
    annotation = str | os.PathLike[str]

    def read(self, given: Any) -> Path:
        if not (given and isinstance(given, str | os.PathLike)):
            raise Unfit(given, "a path")
        return expand_home(given)


class Number(Kind):
    """Always a float, so that 1 and 1.0 lead to the same column and the same cached calls."""

    annotation: Any = float
    _accepted: type = Real
    _noun = "a number"

    def __init__(
        self, least: float = -math.inf, most: float = math.inf, *, wanted: str | None = None
    ) -> None:
        self.least, self.most = least, most
        span = ""
        if least > -math.inf:
            span = f" from {least} to {most}" if most < math.inf else f" of {least} or more"
        self.wanted = wanted or self._noun + span

    def read(self, given: Any) -> Any:
        with suppress(ValueError, OverflowError):
            if isinstance(given, str | self._accepted):
                number = self.annotation(given)
                # A program may pass infinity for "no cap", but as typed text it is a mistake.
                is_mistake = isinstance(given, str) and number == math.inf
                if self.least <= number <= self.most and not is_mistake:
                    return number
        raise Unfit(given, self.wanted)


class Whole(Number):
    annotation, _accepted, _noun = int, Integral, "a whole number"


FRACTION = Number(0, 1, wanted="a fraction from 0 to 1, such as 0.05")


def above_zero(most: float, wanted: str) -> Number:
    """A number above 0 and at most `most`."""
    return Number(math.ulp(0), most, wanted=wanted)


class Several(Kind):
    """A list, from a repeated flag. One value alone is a list of one."""

    default, repeated = (), True

    def __init__(self, each: Kind) -> None:
        self.each = each
        self.annotation = each.annotation | Iterable[each.annotation]  # type: ignore[name-defined]

    def read(self, given: Any) -> tuple[Any, ...]:
        is_list = isinstance(given, Iterable) and not isinstance(given, str)
        return tuple(map(self.each.read, given if is_list else [given]))

    def spell(self, value: Any) -> list[list[str]]:
        if self.repeated:
            return [[str(each)] for each in value]
        return [[",".join(value)]]


class Names(Several):
    """A list, or one text with commas."""

    def __init__(
        self, each: Kind | None = None, *, repeated: bool = False, skip_empty: bool = False
    ) -> None:
        super().__init__(each or Text())
        self.repeated, self._skip_empty = repeated, skip_empty

    def read(self, given: Any) -> tuple[Any, ...]:
        if isinstance(given, str):
            given = [name.strip() for name in given.split(",")] if given else []
        return tuple(name for name in super().read(given) if name or not self._skip_empty)


class TwoNames(Names):
    words = 2

    def read(self, given: Any) -> tuple[Any, ...]:
        if len(names := super().read(given)) not in (0, 2):
            raise Unfit(given, "two names, such as ('m3', 'seav')")
        return names

    def spell(self, value: Any) -> list[list[str]]:
        return [list(value)]


class Pairs(Kind):
    """A dict, from a repeated NAME=VALUE flag."""

    annotation, default, repeated = Mapping[str, Any], {}, True

    def __init__(self, each: Kind | None = None) -> None:
        self.each = each or Text()

    def read(self, given: Any) -> dict[str, Any]:
        if isinstance(given, list | tuple):
            given = dict(map(self._pair, given))
        if not isinstance(given, Mapping) or None in given.values():
            raise Unfit(given, "a dict with a value for each name")
        return {str(name): self.each.read(str(value)) for name, value in given.items()}

    def spell(self, value: Any) -> list[list[str]]:
        return [[f"{name}={each}"] for name, each in value.items()]

    @staticmethod
    def _pair(typed: object) -> tuple[str, str]:
        name, equals, value = str(typed).partition("=")
        if not (equals and name.strip()):
            raise Unfit(typed, "of the form NAME=VALUE")
        return name.strip(), value.strip()


class Thresholds(Kind):
    """One fraction for all columns, or one for each column that is named."""

    annotation, repeated = float | Mapping[str, float], True

    def read(self, given: Any) -> float | dict[str, float]:
        if isinstance(given, list | tuple):
            parts = (str(each).rpartition("=") for each in given)
            named = {name: number for name, _, number in parts}
            if "" in named and len(given) > 1:
                typed = " and ".join(map(str, given))
                raise Unfit(typed, "one number for all columns, or COLUMN=NUMBER for each")
            given = named.get("", named)
        if isinstance(given, Mapping):
            return {name: FRACTION.read(each) for name, each in given.items()}
        return float(FRACTION.read(given))

    def spell(self, value: Any) -> list[list[str]]:
        return Pairs().spell(value) if isinstance(value, Mapping) else [[str(value)]]
