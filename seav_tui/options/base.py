"""How an option is declared, and how a request is checked."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any, Self, TypeVar

from engine.errors import UsageError, suggestion
from seav_tui.options.values import Kind, Text, Unfit

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

_Target = TypeVar("_Target", bound="DataclassInstance")


@dataclass(frozen=True)
class Option:
    kind: Kind
    help: str
    metavar: str | None = None
    """What stands for the value in the help."""
    flag: str = ""
    """By default, the field's name with dashes."""
    short: str | None = None
    argument: bool = False
    """On the command line it has a position, and no flag."""
    everyday: bool = False
    """The help shows it among the first."""
    unless_given: str | None = None
    """The default in words, where its value does not say it."""
    variable: str | None = None
    """The environment variable that stands in for it. `seav.toml` may then give it too."""
    default: Any = None


def option(kind: Kind, help: str, metavar: str | None = None, **more: Any) -> Any:
    """A field of a request. The keywords are those of `Option`."""
    declared = Option(kind, help, metavar, **more)
    return field(default_factory=lambda: declared.default, metadata={"option": declared})


class InvalidOption(UsageError):
    def __init__(self, name: str, unfit: Unfit) -> None:
        super().__init__(f"{name} must be {unfit.wanted}, not {unfit.given!r}.")
        self.name, self.unfit = name, unfit


@dataclass(frozen=True, kw_only=True)
class TaskOptions:
    """Checked when it is made, so a task can trust it. None stands for an option's default."""

    def __post_init__(self) -> None:
        for name, declared in self.declared().items():
            given = getattr(self, name)
            given = declared.default if given is None else given
            try:
                object.__setattr__(self, name, None if given is None else declared.kind.read(given))
            except Unfit as unfit:
                raise InvalidOption(name, unfit) from None
        self.check()

    def check(self) -> None:
        """Raise `UsageError` for options that do not go together."""

    @classmethod
    @cache
    def declared(cls) -> Mapping[str, Option]:
        """The options, by the name of their field."""
        found = {each.name: each.metadata["option"] for each in fields(cls)}
        return {
            name: each if each.flag else replace(each, flag=f"--{name.replace('_', '-')}")
            for name, each in found.items()
        }

    def as_a(self, kind: type[_Target], **more: Any) -> _Target:
        """Another dataclass, such as a lower layer's options, with the fields of the same names."""
        shared = {each.name: getattr(self, each.name, None) for each in fields(kind)}
        return kind(**{name: x for name, x in shared.items() if x is not None} | more)

    def as_words(self) -> list[str]:
        """What to type after the command's name to make this request."""
        words = []
        for name, declared in self.declared().items():
            value, flag = getattr(self, name), [] if declared.argument else [declared.flag]
            if value not in (None, declared.default):
                words += [word for each in declared.kind.spell(value) for word in flag + each]
        return words

    def with_flags(self, typed: str, *, but: tuple[str, ...] = ()) -> Self:
        """With more options, typed as on the command line. The fields in `but` may not be set."""
        open_to_flags = {
            each.flag: (name, each.kind)
            for name, each in self.declared().items()
            if not (each.argument or name in but)
        }
        try:
            words = iter(shlex.split(typed))
        except ValueError as error:
            raise UsageError(f"{error}.") from None
        given: dict[str, Any] = {}
        for word in words:
            flag, equals, attached = word.partition("=")
            if flag not in open_to_flags:
                raise UsageError(f"{flag} is no option here. {suggestion(flag, open_to_flags)}")
            name, kind = open_to_flags[flag]
            values = [attached] if equals else list(islice(words, kind.words))
            if len(values) != kind.words:
                wanted = ("no value", "a value", "two values")[kind.words]
                raise UsageError(f"{flag} takes {wanted}.")
            if kind.repeated:
                given.setdefault(name, []).extend(values)
            else:
                given[name] = values[0] if kind.words == 1 else values or True
        try:
            return replace(self, **given)
        except InvalidOption as invalid:
            raise InvalidOption(self.declared()[invalid.name].flag, invalid.unfit) from None


@dataclass(frozen=True, kw_only=True)
class Filtered(TaskOptions):
    where: str = option(
        Text(), "Only the samples that match this filter.", "FILTER", default="", everyday=True
    )


@dataclass(frozen=True, kw_only=True)
class Audited(TaskOptions):
    against: str | None = option(
        Text(), "Audit this column's verdicts instead of `claimed`.", "COLUMN"
    )
