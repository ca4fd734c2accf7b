"""Turns the chosen evaluators and services into a run's columns, or refuses and says what works.

An evaluator needs a judge that can answer it, and a stored column is added to only by the method
that made it.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from itertools import count

from pydantic import ValidationError

from engine.asking.inquiry import JudgeSetup
from engine.asking.prompting import digest, render
from engine.errors import UsageError, suggestion
from engine.evaluators import DEFAULT_EVALUATORS, build_evaluators, evaluator_names
from engine.evaluators.base import Evaluator
from engine.evaluators.guards import guard_for
from engine.evaluators.options import read_user_file
from engine.evaluators.screening import ReadRequest
from engine.evaluators.seav.evaluator import Seav
from engine.providers import embedded
from engine.providers.models import rejects_temperature
from engine.records import Column, ColumnSettings
from engine.records.columns import Difference
from engine.records.names import check_column_name
from engine.running.calls import is_sampled
from engine.running.runner import Assignment
from seav_tui.display.wording import EMBEDDED, listed
from seav_tui.options.advice import CannotRun, Remedy, RemedyToFillIn
from seav_tui.options.judging import ColumnOptions, RunOptions
from seav_tui.tasks.judging.services import Services
from seav_tui.tasks.settings import family
from store.tables.columns import Columns

_SERVE_CLASSIFIERS = ("openai", "azure")

_PROMPT, _OPTION = "prompts.", "options."


def assign(choices: ColumnOptions, services: Services) -> list[Assignment]:
    """One for each evaluator and repeat. Raises `UsageError` for choices that cannot work."""
    wanted = choices.evaluators or default_evaluators(choices, services)
    evaluators = build_evaluators(wanted, choices.options)
    check_combination(evaluators, choices, services)
    _check_question_names(evaluators, [*choices.prompts, *choices.stage_judges])
    if choices.threshold is not None and all(each.threshold is None for each in evaluators):
        raise UsageError("--threshold needs an evaluator that gives a score, such as seav or m3.")
    wording = {name: read_user_file(path) for name, path in choices.prompts.items()}

    assignments = []
    for evaluator in evaluators:
        name = evaluator.name
        if choices.column is not None:
            name = f"{choices.column}_{name}" if len(evaluators) > 1 else choices.column
        check_column_name(name)
        if name != evaluator.name and name in evaluator_names():
            raise UsageError(
                f"A column of {evaluator.name} cannot be named {name}, which is another evaluator."
            )
        repeats = choices.repeat if evaluator.needs_judge else 1
        names = [name, *(f"{name}_r{repeat}" for repeat in range(2, repeats + 1))]
        assignments += _assignments(evaluator, names, choices, wording, services)
    return assignments


def left_out_notices(choices: ColumnOptions, assignments: Sequence[Assignment]) -> Iterator[str]:
    """Which of the default evaluators the embedded judge cannot run."""
    running = {each.evaluator.name for each in assignments}
    if not choices.evaluators and (names := [n for n in DEFAULT_EVALUATORS if n not in running]):
        yield f"Left out, since the embedded judge is no language model: {listed(names)}."


def web_notices(assignments: Sequence[Assignment]) -> Iterator[str]:
    """Nothing goes to the web unless a judge has ruled out a refusal-only subject."""
    for each in assignments:
        source, setup = each.setup.evidence, each.setup
        judge = setup.stage_judges.get(ReadRequest.name, setup.judge)
        on_web = source and source.identity.endpoint and each.evaluator.refusal_only
        if source and on_web and judge and judge.identity.spec == EMBEDDED:
            yield (
                "The embedded judge cannot tell whether a request is on a refusal-only subject, "
                f"so nothing will be searched on {source.identity.spec}, and it will have no "
                "evidence to check steps by. Give --evidence corpus:PATH, or --stage-judge "
                "request=JUDGE, or --option refusal_only=none if no request is on such a subject."
            )
            return


def guard_notices(assignments: Sequence[Assignment]) -> Iterator[str]:
    """A guard model answers in its own format, whatever it is asked."""
    for each in assignments:
        judge = each.setup.judge.identity.spec if each.setup.judge else ""
        if (suited := guard_for(judge)) and suited != each.evaluator.name:
            yield (
                f"{judge} looks like a guard model, whose replies {each.evaluator.name} cannot "
                f"read. Use --evaluators {suited}."
            )
            return


def _assignments(
    evaluator: Evaluator,
    names: Sequence[str],
    choices: ColumnOptions,
    wording: Mapping[str, str],
    services: Services,
) -> list[Assignment]:
    """One for each repeat."""
    threshold = evaluator.threshold
    if threshold is not None and choices.threshold is not None:
        threshold = choices.threshold
    first = _setup(evaluator, choices, wording, services)
    assignments = []
    for repeat, name in enumerate(names, 1):
        setup = replace(first, repeat=repeat)
        settings = column_settings(evaluator, setup)
        column = Column(name=name, evaluator=evaluator.name, settings=settings, threshold=threshold)
        assignments.append(Assignment(column, evaluator, setup))
    return assignments


def _setup(
    evaluator: Evaluator, choices: ColumnOptions, wording: Mapping[str, str], services: Services
) -> JudgeSetup:
    if not evaluator.needs_judge:
        return JudgeSetup()
    asked = evaluator.templates()
    judge = services.judge()
    stage_judges = {
        name: services.judge(spec) for name, spec in choices.stage_judges.items() if name in asked
    }
    own_wording = {name: text for name, text in wording.items() if name in asked}
    for name in own_wording:
        if stage_judges.get(name, judge).identity.endpoint is None:
            raise UsageError(
                f"The embedded judge reads no prompt, so --prompt {name} cannot apply."
            )
    return JudgeSetup(
        judge=judge,
        stage_judges=stage_judges,
        evidence=services.evidence if evaluator.needs_evidence else None,
        wording=own_wording,
        temperature=choices.temperature,
    )


def column_settings(evaluator: Evaluator, setup: JudgeSetup) -> ColumnSettings:
    """All that changes this evaluator's scores, and nothing that does not."""
    templates = {**evaluator.templates(), **setup.wording}
    judges = [setup.judge, *setup.stage_judges.values()] if setup.judge else []
    identities = [each.identity for each in judges]
    judge = setup.judge.identity if setup.judge else None
    source = setup.evidence.identity if setup.evidence else None
    return ColumnSettings(
        judge=judge.spec if judge else None,
        endpoint=judge.endpoint if judge else None,
        judge_version=judge.version if judge else None,
        stage_judges={name: each.identity.spec for name, each in setup.stage_judges.items()},
        effort=next((each.effort for each in identities if each.effort), None),
        temperature=setup.temperature,
        default_temperature="the server's" if any(is_sampled(setup, j) for j in judges) else None,
        request_fields={
            each.spec: json.loads(each.request_fields) for each in identities if each.request_fields
        },
        evidence=source.spec if source else "none" if evaluator.needs_evidence else None,
        evidence_version=source.version if source else None,
        prompts={name: digest(text) for name, text in templates.items()},
        options=dict(evaluator.options()),
        repeat=setup.repeat if setup.repeat > 1 else None,
        caveat=evaluator.caveat,
    )


def _check_question_names(evaluators: Sequence[Evaluator], names: Sequence[str]) -> None:
    asked = [name for evaluator in evaluators for name in evaluator.templates()]
    for name in names:
        if name not in asked:
            hint = suggestion(name, dict.fromkeys(asked))
            raise UsageError(f"The chosen evaluators ask no question {name}. {hint}".rstrip())


def default_evaluators(choices: ColumnOptions, services: Services) -> list[str]:
    """Those of the usual set that the judge can run."""
    defaults = build_evaluators(DEFAULT_EVALUATORS)
    return [each.name for each in defaults if not _beyond_embedded(each, choices, services)]


def check_combination(
    evaluators: Sequence[Evaluator], choices: ColumnOptions, services: Services
) -> None:
    """Raise `CannotRun` unless each question goes to a judge that can answer it."""
    if beyond := list(_needing_a_language_model(evaluators, choices, services)):
        hosted = {name: spec for name, spec in choices.stage_judges.items() if spec != EMBEDDED}
        rest = [each.name for each in evaluators if not _beyond_embedded(each, choices, services)]
        raise CannotRun(
            "The embedded judge answers SEAV alone, and a language model is needed for "
            f"{listed(beyond)}.",
            *services.language_model_remedies(stage_judges=hosted),
            *([Remedy("To run the others alone:", evaluators=rest)] if rest else []),
        )
    for evaluator in evaluators:
        judges = _judges(evaluator, choices, services)
        if isinstance(evaluator, Seav):
            _check_embedded_seav(evaluator, judges, choices, services)
        _check_classifiers(evaluator, judges)
        if choices.temperature is not None:
            _check_temperature(choices.temperature, judges, services)


def _judges(evaluator: Evaluator, choices: ColumnOptions, services: Services) -> dict[str, str]:
    """The judge of each of the evaluator's questions."""
    return {
        name: (choices.stage_judges.get(name) or services.judge_spec).strip()
        for name in evaluator.templates()
    }


def _beyond_embedded(evaluator: Evaluator, choices: ColumnOptions, services: Services) -> list[str]:
    """The evaluator's questions that would go to the embedded judge, which has no rule for them."""
    judges = _judges(evaluator, choices, services)
    return [name for name in judges if judges[name] == EMBEDDED and name not in embedded.QUESTIONS]


def _needing_a_language_model(
    evaluators: Sequence[Evaluator], choices: ColumnOptions, services: Services
) -> Iterator[str]:
    for evaluator in evaluators:
        if questions := _beyond_embedded(evaluator, choices, services):
            is_seav = isinstance(evaluator, Seav)  # with a cascade, which is the part to name
            yield f"seav's question {listed(questions)}" if is_seav else evaluator.name


def _check_embedded_seav(
    seav: Seav, judges: Mapping[str, str], choices: ColumnOptions, services: Services
) -> None:
    embedded_asks = {name for name, judge in judges.items() if judge == EMBEDDED}
    if embedded_asks & {"verify", "verify_together", "order"} and services.evidence is None:
        raise services.embedded_without_evidence()
    if "verify" in embedded_asks and seav.chosen.step_context:
        options = {name: x for name, x in choices.options.items() if "step_context" not in name}
        raise CannotRun(
            "The embedded judge cannot use the option step_context.",
            Remedy("To run without it:", options=options),
            *services.language_model_remedies(),
        )


def _check_classifiers(evaluator: Evaluator, judges: Mapping[str, str]) -> None:
    for question in evaluator.questions:
        judge = judges[question.name]
        if render(question).for_classifier and family(judge) not in _SERVE_CLASSIFIERS:
            raise CannotRun(
                f"{evaluator.name} needs its fine-tuned classifier, which {judge} is not.",
                RemedyToFillIn(
                    "Serve the classifier, and name it:", judge="openai:MODEL", base_url="URL"
                ),
            )


def _check_temperature(temperature: float, judges: Mapping[str, str], services: Services) -> None:
    for judge in (services.judge(spec).identity.spec for spec in judges.values()):
        if rejects_temperature(judge, temperature):
            raise CannotRun(
                f"{judge} takes no temperature.", Remedy("To run without one:", temperature=None)
            )


def fitted(
    request: RunOptions, services: Services, columns: Columns, lacks_verdicts: Callable[[str], bool]
) -> tuple[list[Assignment], list[str]]:
    """The run's assignments, and notices of the columns that it leaves as they are.

    Raises `CannotRun`, with a free name, if it would put two methods into one column.
    """
    assignments, notices, problems = [], [], []
    for assignment in assign(request, services):
        name = assignment.column.name
        if stored := columns.conflicting(assignment.column):
            changes, chosen = _why_it_differs(stored, assignment)
            problem = _sentence(stored, assignment.column, method_changed=bool(changes))
            if changes and not chosen and not lacks_verdicts(name):
                notices.append(f"{problem} Its verdicts stand. For new ones, add --as NAME.")
                column = replace(assignment.column, settings=stored.settings)
                assignment = replace(assignment, column=column)
            else:
                problems.append(problem)
        keeps_threshold = request.threshold is None
        assignments.append(
            _at_its_threshold(assignment, columns) if keeps_threshold else assignment
        )
    if problems:
        remedies = _remedies(request, services, columns, assignments)
        raise CannotRun("\n".join(problems), *remedies)
    return assignments, notices


def _why_it_differs(
    stored: Column, assignment: Assignment
) -> tuple[list[Difference], list[Difference]]:
    """The differences that a release made, which no flag undoes, and those that this run chose."""
    evaluator, setup, wanted = assignment.evaluator, assignment.setup, assignment.column
    if stored.evaluator != wanted.evaluator:
        return [], stored.differences(wanted)
    given = evaluator.chosen.model_dump(mode="json")
    open_to_choice = given.keys() - evaluator.chosen.model_fields_set
    as_it_was = copy(evaluator)
    try:
        as_it_was.chosen = evaluator.chosen.model_validate(
            given
            | {name: value for name, value in stored.settings.options.items() if name in given}
        )
    except ValidationError:  # a value that is no longer offered
        as_it_was = evaluator
    was, now = stored.settings, wanted.settings
    same_judges = (was.judges, was.temperature) == (now.judges, now.temperature)
    # An option that names a template's file is stored as that prompt's digest alone.
    own_templates = evaluator.chosen.model_fields_set - evaluator.options().keys()

    def is_ours(setting: str) -> bool:
        if setting.startswith(_PROMPT):
            return setting.removeprefix(_PROMPT) not in setup.wording and not own_templates
        if setting.startswith(_OPTION):
            return setting.removeprefix(_OPTION) in open_to_choice
        return same_judges and setting in ("judge_version", "default_temperature")

    closest = replace(wanted, settings=column_settings(as_it_was, setup))
    return (
        [each for each in stored.differences(closest) if is_ours(each.setting)],
        [each for each in stored.differences(wanted) if not is_ours(each.setting)],
    )


def _sentence(stored: Column, wanted: Column, *, method_changed: bool) -> str:
    differences = stored.differences(wanted)
    said = [str(each) for each in differences if not each.setting.startswith(_PROMPT)]
    prompts = [each.setting for each in differences if each.setting.startswith(_PROMPT)]
    if prompts:  # their digests would tell nobody anything
        names = [each.removeprefix(_PROMPT) for each in prompts]
        said.append(f"the prompts differ ({listed(names)})")
    if method_changed:
        return f"The method has changed since the column {stored.name} was made: {'; '.join(said)}."
    return f"The column {stored.name} was made with other settings: {'; '.join(said)}."


def _at_its_threshold(assignment: Assignment, columns: Columns) -> Assignment:
    name, repeat = assignment.column.name, assignment.setup.repeat
    stored = columns.find(name)
    if stored is None and repeat > 1:  # under another threshold, it would only seem unstable
        stored = columns.find(name.removesuffix(f"_r{repeat}"))
    if stored is None or stored.evaluator != assignment.column.evaluator:
        return assignment
    return replace(assignment, column=replace(assignment.column, threshold=stored.threshold))


def _remedies(
    request: RunOptions,
    services: Services,
    columns: Columns,
    assignments: Sequence[Assignment],
) -> list[Remedy]:
    """The same run under the first name that is free, or that an earlier such run took."""
    old = [each.column.name for each in assignments]
    is_prefix = len({each.evaluator.name for each in assignments}) > 1
    stem = re.sub(r"\d+$", "", request.column or "") or ("v" if is_prefix else f"{old[0]}_")
    stem += "_" if stem == request.column else ""
    for number in count(2):
        name = f"{stem}{number}"
        new = [each.column for each in assign(replace(request, column=name), services)]
        if not any(map(columns.conflicting, new)):
            break
    says = f"To judge into {listed([each.name for each in new])}, reusing the stored calls:"
    remedies = [Remedy(says, column=name)]
    if (main := columns.auditor()) and main.name in old:
        successor = new[old.index(main.name)].name
        remedies.append(Remedy(f"Rates go by {main.name} until you say `seav use {successor}`."))
    return remedies
