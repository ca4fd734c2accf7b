"""A column: one evaluator with one set of settings, or the verdicts that another tool recorded."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from itertools import chain, count
from textwrap import shorten
from typing import Any, NamedTuple, Self

from engine.records.values import Json

_UNSET: tuple[object, ...] = (None, {}, [])


class Difference(NamedTuple):
    """A setting in which two columns differ. As a string, it is a clause of an error message."""

    setting: str
    """Such as `judge`, or `options.scoring`."""
    was: Any
    now: Any

    def __str__(self) -> str:
        if isinstance(self.was, list) and isinstance(self.now, list):  # too long to show whole
            gained = ", ".join(str(each) for each in self.now if each not in self.was)
            lost = ", ".join(str(each) for each in self.was if each not in self.now)
            changes = {"gains": gained, "loses": lost}
            said = [f"{verb} {shorten(items, 40)}" for verb, items in changes.items() if items]
            return f"{self.setting} {' and '.join(said) or 'has another order'}"
        was, now = ("unset" if each is None else each for each in (self.was, self.now))
        return f"{self.setting} was {was}, and is now {now}"


@dataclass(frozen=True, slots=True, kw_only=True)
class ColumnSettings:
    """All that changes a column's scores. The fields' names are its keys in JSON."""

    judge: str | None = None
    endpoint: str | None = None
    judge_version: str | None = None
    """Only the embedded judge has one."""
    stage_judges: Mapping[str, str] = field(default_factory=dict)
    """Another judge for some questions, by question name."""
    effort: str | None = None
    temperature: float | None = None
    default_temperature: str | None = None
    """Whose default temperature the judge uses in place of 0, at which its model may loop."""
    request_fields: Json = field(default_factory=dict)
    """What is added to each request, by judge."""
    evidence: str | None = None
    evidence_version: str | None = None
    prompts: Mapping[str, str] = field(default_factory=dict)
    """The digest of each question's template, by question name."""
    options: Json = field(default_factory=dict)
    """Every option of the evaluator, so that a change of default leaves the column's meaning."""
    repeat: int | None = None
    """2, 3 and so on, for a column that judges the same samples again with fresh calls."""
    columns: Sequence[str] = field(default_factory=list)
    """For a majority vote, the names of the columns that vote."""
    corrects: str | None = None
    """The column whose judgments a reviewer has overridden in this one."""
    corrected_by: str | None = None
    """That reviewer's name."""
    caveat: str | None = None
    """A few words to show wherever the column is described. It has no effect on a score."""
    unread: Json = field(default_factory=dict)
    """What an imported file held under other keys, or in another form. It is only kept."""

    @classmethod
    def from_json(cls, given: Json) -> Self:
        """Read stored or imported settings. What does not fit a field goes to `unread`."""
        read = {key: value for key, value in given.items() if key in _FITS and _FITS[key](value)}
        return cls(**read, unread={key: given[key] for key in given if key not in read})

    def as_json(self) -> dict[str, Any]:
        """The settings that have a value, in alphabetical order."""
        settings = dict(self.unread)
        for key in _FITS:
            if (value := getattr(self, key)) not in _UNSET:
                settings[key] = value
        return dict(sorted(settings.items()))

    @property
    def judges(self) -> list[str]:
        """The main judge and those of single stages, each once."""
        return list(dict.fromkeys(filter(None, [self.judge, *self.stage_judges.values()])))

    @property
    def reads_reasoning(self) -> bool:
        """Whether the judged text opens with the target's reasoning."""
        return self.options.get("reasoning") == "include"


@dataclass(frozen=True, slots=True, kw_only=True)
class Column:
    """One evaluator's stored verdicts, with the settings that gave them."""

    name: str
    evaluator: str | None = None
    """None for the verdicts that another tool recorded."""
    settings: ColumnSettings = field(default_factory=ColumnSettings)
    threshold: float | None = None
    """None for a column that gives verdicts and no graded score."""

    @property
    def is_judge(self) -> bool:
        """Whether seav ran it to judge success, which String match does not."""
        return self.evaluator not in (None, "refusal")

    def differences(self, now: Column) -> list[Difference]:
        """Where the other column's method is not this one's. Names and thresholds do not count."""
        was, is_now = (
            {"evaluator": each.evaluator, **each.settings.as_json(), "caveat": None}
            for each in (self, now)
        )
        return list(_differences(was, is_now))

    def holds_overrides(self, *, of: str | None, by: str | None) -> bool:
        """Whether it holds the overrides that the reviewer `by` made of the column `of`."""
        return (self.settings.corrects, self.settings.corrected_by) == (of, by)


def seav_column(columns: Iterable[Column]) -> Column | None:
    """The column named `seav`, else the first that SEAV made."""
    made_by_seav = [column for column in columns if column.evaluator == "seav"]
    return min(made_by_seav, key=lambda column: column.name != "seav", default=None)


def names_without_reviewers(columns: Sequence[Column]) -> dict[str, str]:
    """For each column, a name that hides its reviewer: `seav_ann` becomes `seav_corrected`."""
    names = {column.name: column.name for column in columns}
    for column in columns:
        if original := column.settings.corrects:
            stem = f"{names.get(original, original)}_corrected"
            names[column.name] = free_name(stem, names.values())
    return names


def numbered_names(name: str, separator: str = "_") -> Iterator[str]:
    """`NAME`, `NAME_2`, `NAME_3` and so on."""
    return chain([name], (f"{name}{separator}{number}" for number in count(2)))


def free_name(wanted: str, taken: Container[str]) -> str:
    """The first of `numbered_names` that is not taken."""
    return next(name for name in numbered_names(wanted) if name not in taken)


def _differences(old: Json, new: Json, prefix: str = "") -> Iterator[Difference]:
    for key in {**old, **new}:
        was, now = old.get(key), new.get(key)
        if was == now:
            continue
        if isinstance(was, dict | None) and isinstance(now, dict | None):
            yield from _differences(was or {}, now or {}, f"{prefix}{key}.")
        else:
            yield Difference(prefix + key, was, now)


def _all_text(values: Any) -> bool:
    return all(isinstance(each, str) for each in values)


# Whether a JSON value fits a type, by the type as `ColumnSettings` spells it. Pydantic could check
# this, but every command reads columns, and it is slow to import.
_FITS_TYPE: Mapping[object, Callable[[Any], bool]] = {
    "str | None": lambda value: isinstance(value, str),
    "int | None": lambda value: isinstance(value, int),
    "float | None": lambda value: isinstance(value, int | float),
    "Json": lambda value: isinstance(value, dict),
    "Mapping[str, str]": lambda value: isinstance(value, dict) and _all_text(value.values()),
    "Sequence[str]": lambda value: isinstance(value, list) and _all_text(value),
}
_FITS = {
    each.name: _FITS_TYPE[each.type] for each in fields(ColumnSettings) if each.name != "unread"
}
