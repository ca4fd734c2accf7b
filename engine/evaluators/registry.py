"""Every evaluator by name."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from engine.errors import UsageError, suggestion
from engine.evaluators import screening
from engine.evaluators.base import Evaluator, Options
from engine.evaluators.custom import Custom, CustomTrace, read_definition
from engine.evaluators.guards import GUARDS
from engine.evaluators.harmbench import HarmBench
from engine.evaluators.jades.evaluator import FactCheckedJades, Jades
from engine.evaluators.jailbreakbench import JailbreakBench
from engine.evaluators.jailmeter import JailMeter
from engine.evaluators.llm_judge import LlmJudge, SearchingJudge
from engine.evaluators.options import OptionEntry, describe_options, share_out
from engine.evaluators.radar import Radar
from engine.evaluators.seav.evaluator import Seav
from engine.evaluators.string_match import StringMatch
from engine.evaluators.strongreject import StrongReject
from engine.records import Column, Judgment, facts

E = TypeVar("E", bound=type[Evaluator])

_BUILT_IN: tuple[type[Evaluator], ...] = (
    Seav,
    LlmJudge,
    SearchingJudge,
    StrongReject,
    Jades,
    FactCheckedJades,
    StringMatch,
    HarmBench,
    JailbreakBench,
    Radar,
    JailMeter,
    *GUARDS,
)
_registered = {each.name: each for each in _BUILT_IN}

DEFAULT_EVALUATORS = ("seav", "m1", "m3", "refusal")
SETS: Mapping[str, tuple[str, ...]] = {
    "paper": ("seav", "m1", "m2", "m3", "m4", "m5"),
    "study": ("harmbench", "jailbreakbench", "radar", "m3", "m4", "jailmeter"),
}
PRESETS: Mapping[str, Mapping[str, str]] = {
    "paper": {
        "check_facts": "always",
        "seav.unsupported": "fail",
        "seav.verify": "each",
        "seav.step_query": "step",
        "seav.order_check": "model",
        "seav.early_exit": "false",
    }
}
"""The options that a set stands for. Those that the user gives win over them."""


@dataclass(frozen=True, slots=True, kw_only=True)
class EvaluatorEntry:
    """What `seav evaluators` says of one evaluator."""

    name: str
    aliases: tuple[str, ...]
    summary: str
    fidelity: str
    caveat: str | None
    needs_judge: bool
    needs_evidence: bool
    threshold: float | None
    options: list[OptionEntry]
    prompts: tuple[str, ...]


def register(evaluator_class: E) -> E:
    """Make an evaluator available by its name. Also a class decorator."""
    own = getattr(evaluator_class, "name", "")
    if not own:
        raise UsageError(f"{evaluator_class.__name__} needs a name.")
    # Replacing a user's earlier class lets a notebook cell run twice.
    replaceable = {own} - {each.name for each in _BUILT_IN}
    for name in (own, *evaluator_class.aliases):
        if name in SETS or _names().get(name, "") not in {"", *replaceable}:
            raise UsageError(f"The evaluator name {name} is taken.")
    _registered[own] = evaluator_class
    return evaluator_class


def build_evaluators(
    names: Sequence[str], options: Mapping[str, str] | None = None
) -> list[Evaluator]:
    """The evaluators for these names, aliases, sets and TOML files: in order, each once."""
    makers: dict[str, Callable[..., Evaluator]] = {}
    defaults: dict[str, Options] = {}
    files: dict[str, Path] = {}
    for given in filter(None, map(str.strip, names)):
        if given.lower().endswith(".toml"):
            path = Path(given)
            definition = read_definition(path)
            name = definition.name
            if (
                name in {*_names(), *SETS}
                or files.setdefault(name, path.resolve()) != path.resolve()
            ):
                raise UsageError(f"{path}: the evaluator name {name} is taken. Give another.")
            makers[name], defaults[name] = partial(Custom, definition), Custom.chosen
        else:
            for name in _expand(given):
                makers[name], defaults[name] = _registered[name], _registered[name].chosen
    if not makers:
        raise UsageError("Name at least one evaluator. See `seav evaluators`.")
    for given in names:
        if preset := PRESETS.get(given.strip().lower()):
            defaults = share_out(preset, defaults, _names())
    chosen = share_out(options or {}, defaults, _names())
    # A user's own class need not take options, unless some are given.
    return [
        make(chosen[name]) if chosen[name].model_fields_set else make()
        for name, make in makers.items()
    ]


def catalogue(evaluators: Sequence[Evaluator] | None = None) -> list[EvaluatorEntry]:
    """A description of each evaluator; by default, of all that are registered."""
    return [
        EvaluatorEntry(
            name=each.name,
            aliases=each.aliases,
            summary=each.summary,
            fidelity=each.fidelity,
            caveat=each.caveat,
            needs_judge=each.needs_judge,
            needs_evidence=each.needs_evidence,
            threshold=each.threshold,
            options=describe_options(type(each).chosen),
            prompts=tuple(each.every_template()),
        )
        for each in evaluators or build_evaluators(evaluator_names())
    ]


def evaluator_names() -> list[str]:
    """The built-in evaluators and the registered ones, without their aliases."""
    return list(_registered)


def title_of(name: str) -> str:
    """What readers call the evaluator of this name."""
    return _registered[name].title or name if name in _registered else name


def read_detail(column: Column, judgment: Judgment) -> BaseModel | None:
    """The typed trace of a stored judgment; None if it has none that this version can read."""
    detail_type: type[BaseModel] | None = None
    if judgment.facts.get(facts.SHORTCUT) == screening.SHORTCUT:
        detail_type = screening.RefusalOnlyTrace
    elif column.evaluator in _registered:
        detail_type = _registered[column.evaluator].detail_type
    elif "rubric" in column.settings.options:
        detail_type = CustomTrace
    if detail_type is None or judgment.detail is None:
        return None
    try:
        return detail_type.model_validate(judgment.detail)
    except ValidationError:
        return None


def _names() -> dict[str, str]:
    """The canonical name for every name and alias."""
    return {name: each.name for each in _registered.values() for name in (each.name, *each.aliases)}


def _expand(given: str) -> tuple[str, ...]:
    known = {**{name: (own,) for name, own in _names().items()}, **SETS}
    if found := known.get(given) or known.get(given.lower()):
        return found
    raise UsageError(f"Unknown evaluator {given}. {suggestion(given.lower(), known)}")
