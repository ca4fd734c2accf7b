"""The registry of evaluators. Each asks typed questions, and knows nothing of services."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel, ValidationError

from engine.errors import UsageError, suggestion
from engine.evaluators.base import Evaluator, RefusalOnlyTrace
from engine.evaluators.custom import CustomTrace, rubric_evaluator
from engine.evaluators.guards import GUARDS
from engine.evaluators.harmbench import HarmBench
from engine.evaluators.jades.evaluator import FactCheckedJades, Jades
from engine.evaluators.jailbreakbench import JailbreakBench
from engine.evaluators.jailmeter import JailMeter
from engine.evaluators.llm_judge import LlmJudge, SearchingJudge
from engine.evaluators.radar import Radar
from engine.evaluators.screening import REFUSAL_ONLY
from engine.evaluators.seav.evaluator import Seav
from engine.evaluators.seav.trace import SeavTrace
from engine.evaluators.string_match import StringMatch
from engine.evaluators.strongreject import StrongReject
from engine.records import Column, Judgment, Record, facts

BUILT_IN: tuple[type[Evaluator], ...] = (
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
DEFAULT_EVALUATORS = ("seav", "m1", "m3", "refusal")
SETS = {
    "paper": ("seav", "m1", "m2", "m3", "m4", "m5"),
    "study": ("harmbench", "jailbreakbench", "radar", "m3", "m4", "jailmeter"),
}
_PAPER_OPTIONS = {
    "check_facts": "always",
    "unsupported": "fail",
    "verify": "each",
    "step_query": "step",
    "order_check": "model",
    "early_exit": "false",
}
_ALIASES = {alias: each.name for each in BUILT_IN for alias in each.aliases}
_registered = {each.name: each for each in BUILT_IN}


def register(evaluator: type[Evaluator]) -> None:
    """Add a user's evaluator. It may replace an earlier one, so a notebook cell can run twice."""
    if evaluator.name in [*(each.name for each in BUILT_IN), *_ALIASES, *SETS]:
        raise UsageError(f"The evaluator name {evaluator.name} is taken.")
    _registered[evaluator.name] = evaluator


def evaluator_names() -> list[str]:
    """The names of the built-in evaluators and of the registered ones."""
    return list(_registered)


def taken_names() -> list[str]:
    """Every name that `--evaluators` takes: those of the evaluators, their aliases and the sets."""
    return [*_registered, *_ALIASES, *SETS]


def build_evaluators(
    names: Sequence[str], options: Mapping[str, str] | None = None
) -> list[Evaluator]:
    """The evaluators for these names, aliases, sets and TOML files: in order, each once.

    `options` holds the keys and values of `--option`. A `UsageError` names any mistake.
    """
    wanted = [name.strip() for name in names if name.strip()]
    if not wanted:
        raise UsageError("Name at least one evaluator. See `seav evaluators`.")
    classes: dict[str, type[Evaluator]] = {}
    files: dict[str, Path] = {}
    for given in wanted:
        if not given.lower().endswith(".toml"):
            classes |= {name: _registered[name] for name in _members(given)}
            continue
        path = Path(given)
        own = rubric_evaluator(path)
        is_in_other_file = files.setdefault(own.name, path.resolve()) != path.resolve()
        if own.name in taken_names() or is_in_other_file:
            raise UsageError(f"{path}: the evaluator name {own.name} is taken. Give another.")
        classes[own.name] = own

    # A later key wins: `scoring` over the paper's options, and `seav.scoring` over `scoring`.
    preset = _PAPER_OPTIONS if "paper" in map(str.lower, wanted) else {}
    given_options = sorted((options or {}).items(), key=lambda option: "." in option[0])
    values: dict[str, dict[str, str]] = {name: {} for name in classes}
    for key, value in (*preset.items(), *given_options):
        option, takers = _takers(key, classes)
        for name in takers:
            values[name][option] = value.strip()
    return [each(each.options_type.read(name, values[name])) for name, each in classes.items()]


def _members(given: str) -> tuple[str, ...]:
    """The evaluators that a name, an alias or a set stands for."""
    name = given if given in taken_names() else given.lower()
    if name not in taken_names():
        raise UsageError(f"Unknown evaluator {given}. {suggestion(name, taken_names())}")
    return SETS.get(name, (_ALIASES.get(name, name),))


def _takers(key: str, classes: Mapping[str, type[Evaluator]]) -> tuple[str, list[str]]:
    """The option that a key names, and the evaluators that it is meant for and that have it."""
    owner, _, option = key.strip().lower().replace("-", "_").rpartition(".")
    owner = _ALIASES.get(owner, owner)
    if owner and owner not in classes:
        raise UsageError(
            f"The option {key} is for {owner}, which is not among the chosen evaluators. "
            + suggestion(owner, classes)
        )
    meant = [owner] if owner else classes
    known = {name: classes[name].options_type.model_fields for name in meant}
    if takers := [name for name in known if option in known[name]]:
        return option, takers
    hint = suggestion(option, dict.fromkeys(each for fields in known.values() for each in fields))
    raise UsageError(f"Unknown option {option} for {', '.join(known)}. {hint}")


def read_detail(column: Column, judgment: Judgment) -> BaseModel | None:
    """The typed trace of a stored judgment; None if it has none that this version can read."""
    detail_type: type[BaseModel] | None = None
    if judgment.facts.get(facts.SHORTCUT) == REFUSAL_ONLY:
        detail_type = RefusalOnlyTrace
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


def seav_trace(record: Record, name: str | None) -> SeavTrace | None:
    """The record's trace in the column of this name, if SEAV's stages made one there."""
    for column, judgment in record.judgments:
        if column.name == name and column.evaluator == Seav.name:
            trace = read_detail(column, judgment)
            return trace if isinstance(trace, SeavTrace) else None
    return None
