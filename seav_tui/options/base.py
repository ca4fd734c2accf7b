"""How an option is declared, and how a task's options are checked."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from itertools import islice
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar, dataclass_transform

from engine.errors import UsageError, suggestion
from seav_tui.options.values import Kind, Text, Unfit

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

_Target = TypeVar("_Target", bound="DataclassInstance")


@dataclass
class Option:
    """What the command line, the API and the explorer need to know about one option."""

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
    """Declare a field of a `TaskOptions`. The keywords are those of `Option`."""
    declared = Option(kind, help, metavar, **{"default": kind.default, **more})
    return field(default=None, metadata={"option": declared})


@dataclass_transform(kw_only_default=True, frozen_default=True)
@dataclass(frozen=True)
class TaskOptions:
    """Each subclass is a frozen dataclass. It is checked when it is made, so a task can trust it.

    Each field takes typed text or a Python value, and None stands for its default.
    """

    declared: ClassVar[Mapping[str, Option]]
    """The options, by the name of their field."""

    def __init_subclass__(cls) -> None:
        dataclass(cls, frozen=True, kw_only=True)
        cls.declared = {each.name: each.metadata["option"] for each in fields(cls)}
        for name, declared in cls.declared.items():
            declared.flag = declared.flag or f"--{name.replace('_', '-')}"

    def __post_init__(self) -> None:
        for name, declared in self.declared.items():
            given = getattr(self, name)
            given = declared.default if given is None else given
            try:
                object.__setattr__(self, name, None if given is None else declared.kind.read(given))
            except Unfit as unfit:
                unfit.name = name
                raise
        self.check()

    def check(self) -> None:
        """Raise `UsageError` for options that do not go together."""

    def as_a(self, kind: type[_Target], **more: Any) -> _Target:
        """Make another dataclass from the fields that it shares with this one, and from `more`."""
        shared = {each.name: getattr(self, each.name, None) for each in fields(kind)}
        given = {name: value for name, value in shared.items() if value is not None}
        return kind(**given | more)

    def as_words(self) -> list[str]:
        """What to type after the command's name to give these options."""
        words = []
        for name, declared in self.declared.items():
            value, flag = getattr(self, name), [] if declared.argument else [declared.flag]
            if value not in (None, declared.default):
                for each in declared.kind.spell(value):
                    words += flag + each
        return words

    def with_flags(self, typed: str, *, but: tuple[str, ...] = ()) -> Self:
        """Add options that are typed as on the command line. The fields in `but` are refused."""
        names = {
            each.flag: name
            for name, each in self.declared.items()
            if not (each.argument or name in but)
        }
        try:
            words = iter(shlex.split(typed))
        except ValueError as error:
            raise UsageError(f"{error}.") from None
        given: dict[str, Any] = {}
        for word in words:
            flag, equals, attached = word.partition("=")
            if not (name := names.get(flag)):
                raise UsageError(f"{flag} is no option here. {suggestion(flag, names)}")
            kind = self.declared[name].kind
            values = [attached] if equals else list(islice(words, kind.words))
            if len(values) != kind.words:
                wanted = ("no value", "a value", "two values")[kind.words]
                raise UsageError(f"{flag} takes {wanted}.")
            if kind.repeated:
                given.setdefault(name, []).extend(values)
            elif kind.words == 1:
                given[name] = values[0]
            else:
                given[name] = values or True  # a switch has no value
        try:
            return replace(self, **given)
        except Unfit as unfit:
            unfit.name = self.declared[unfit.name].flag
            raise


class Filtered(TaskOptions):
    where: str = option(
        Text(), "Only the samples that match this filter.", "FILTER", default="", everyday=True
    )


class Audited(TaskOptions):
    against: str | None = option(
        Text(), "Audit this column's verdicts instead of `claimed`.", "COLUMN"
    )
