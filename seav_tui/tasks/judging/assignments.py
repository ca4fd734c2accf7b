"""Turns the chosen evaluators and services into a run's columns, or refuses and says what works.

An evaluator needs a judge that can answer it, and a stored column is added to only by the method
that made it.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from contextlib import suppress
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
from engine.records.names import check_column_name
from engine.running.calls import is_sampled
from engine.running.runner import Assignment
from seav_tui.display.wording import EMBEDDED, listed
from seav_tui.options.judging import RunOptions
from seav_tui.options.remedies import CannotRun, Remedy, RemedyToFillIn
from seav_tui.tasks.judging.services import Services
from seav_tui.tasks.settings import family
from store.tables.columns import Columns

_SERVE_CLASSIFIERS = ("openai", "azure")
"""The kinds of judge that can be a server with a fine-tuned classifier."""
_PROMPT, _OPTION = "prompts.", "options."


def plan_columns(
    options: RunOptions, services: Services, columns: Columns, lacking: Callable[[str], Sized]
) -> tuple[list[Assignment], list[str]]:
    """Give the run's assignments, and what the user should know about them.

    `lacking` gives the run's samples that have no verdict in a column. Raises `UsageError` for
    options that cannot work, such as those that would put two methods into one stored column.
    """
    assignments, notices, problems = [], [], []
    for assignment in _assign(options, services):
        column = assignment.column
        if stored := columns.conflicting(column):
            by_release, by_choice = _causes_of_conflict(stored, assignment)
            problem = _conflict_sentence(stored, column, method_changed=by_release)
            if by_release and not by_choice and not lacking(column.name):
                notices.append(f"{problem} Its verdicts stand. For new ones, add --as NAME.")
                column = replace(column, settings=stored.settings)
            else:
                problems.append(problem)
        if options.threshold is None:
            column = _at_stored_threshold(column, assignment.setup.repeat, columns)
        assignments.append(replace(assignment, column=column))
    if problems:
        remedies = _new_column_remedies(options, services, columns, assignments)
        raise CannotRun("\n".join(problems), *remedies)

    running = {each.evaluator.name for each in assignments}
    names = [name for name in DEFAULT_EVALUATORS if name not in running]
    if names and not options.evaluators:
        notices.append(f"Left out, since the embedded judge is no language model: {listed(names)}.")
    for notice_of in (_guard_notice, _web_notice):
        if notice := next(filter(None, map(notice_of, assignments)), None):
            notices.append(notice)
    return assignments, notices


def _guard_notice(assignment: Assignment) -> str | None:
    """Warn if the judge is a guard model, whose own format this evaluator cannot read."""
    judge, name = assignment.column.settings.judge or "", assignment.evaluator.name
    if (suited := guard_for(judge)) and suited != name:
        return (
            f"{judge} looks like a guard model, whose replies {name} cannot read. "
            f"Use --evaluators {suited}."
        )
    return None


def _web_notice(assignment: Assignment) -> str | None:
    """Warn if the embedded judge screens the requests, since it clears none for the web."""
    settings, source = assignment.column.settings, assignment.setup.evidence
    if not (source and source.identity.endpoint and assignment.evaluator.refusal_only):
        return None
    if settings.stage_judges.get(ReadRequest.name, settings.judge) != EMBEDDED:
        return None
    return (
        "The embedded judge cannot tell whether a request is on a refusal-only subject, "
        f"so nothing will be searched on {source.identity.spec}, and it will have no "
        "evidence to check steps by. Give --evidence corpus:PATH, or --stage-judge "
        "request=JUDGE, or --option refusal_only=none if no request is on such a subject."
    )


def _assign(options: RunOptions, services: Services) -> Iterator[Assignment]:
    """One assignment for each evaluator and repeat, without regard to the stored columns."""
    wanted = options.evaluators or [
        each.name
        for each in build_evaluators(DEFAULT_EVALUATORS)
        if not _beyond_embedded(each, options, services)
    ]
    evaluators = build_evaluators(wanted, options.options)
    _check_evaluators(evaluators, options, services)
    wording = {name: read_user_file(path) for name, path in options.prompts.items()}
    for evaluator in evaluators:
        name, threshold = evaluator.name, evaluator.threshold
        if options.column is not None:
            name = f"{options.column}_{name}" if len(evaluators) > 1 else options.column
        check_column_name(name)
        if name != evaluator.name and name in evaluator_names():
            raise UsageError(
                f"A column of {evaluator.name} cannot be named {name}, which is another evaluator."
            )
        if None not in (threshold, options.threshold):
            threshold = options.threshold
        setup = _setup(evaluator, options, wording, services)
        for repeat in range(1, 1 + (options.repeat if evaluator.needs_judge else 1)):
            setup = replace(setup, repeat=repeat)
            column = Column(
                name=f"{name}_r{repeat}" if repeat > 1 else name,
                evaluator=evaluator.name,
                settings=_column_settings(evaluator, setup),
                threshold=threshold,
            )
            yield Assignment(column, evaluator, setup)


def _setup(
    evaluator: Evaluator, options: RunOptions, wording: Mapping[str, str], services: Services
) -> JudgeSetup:
    if not evaluator.needs_judge:
        return JudgeSetup()
    asked = evaluator.templates()
    judge = services.judge()
    stage_judges = {
        name: services.judge(spec) for name, spec in options.stage_judges.items() if name in asked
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
        temperature=options.temperature,
    )


def _column_settings(evaluator: Evaluator, setup: JudgeSetup) -> ColumnSettings:
    """All that changes this evaluator's scores, and nothing that does not."""
    templates = {**evaluator.templates(), **setup.wording}
    judges = [setup.judge, *setup.stage_judges.values()] if setup.judge else []
    identities = [each.identity for each in judges]
    judge = setup.judge.identity if setup.judge else None
    source = setup.evidence.identity if setup.evidence else None
    without_source = "none" if evaluator.needs_evidence else None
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
        evidence=source.spec if source else without_source,
        evidence_version=source.version if source else None,
        prompts={name: digest(text) for name, text in templates.items()},
        options=dict(evaluator.options()),
        repeat=setup.repeat if setup.repeat > 1 else None,
        caveat=evaluator.caveat,
    )


def _check_evaluators(
    evaluators: Sequence[Evaluator], options: RunOptions, services: Services
) -> None:
    """Raise `UsageError` unless each question has a judge that suits it, and each option a use."""
    beyond, rest = [], []
    for evaluator in evaluators:
        if not (questions := _beyond_embedded(evaluator, options, services)):
            rest.append(evaluator.name)
        elif isinstance(evaluator, Seav):  # the embedded judge answers its other questions
            beyond.append(f"seav's question {listed(questions)}")
        else:
            beyond.append(evaluator.name)
    if beyond:
        hosted = {name: spec for name, spec in options.stage_judges.items() if spec != EMBEDDED}
        raise CannotRun(
            "The embedded judge answers SEAV alone, and a language model is needed for "
            f"{listed(beyond)}.",
            *services.language_model_remedies(stage_judges=hosted),
            *([Remedy("To run the others alone:", evaluators=rest)] if rest else []),
        )
    for evaluator in evaluators:
        judges = _judges(evaluator, options, services)
        if isinstance(evaluator, Seav):
            _check_embedded_seav(evaluator, judges, options, services)
        _check_classifiers(evaluator, judges)
        if options.temperature is not None:
            _check_temperature(options.temperature, judges, services)

    asked = {name: None for evaluator in evaluators for name in evaluator.templates()}
    for name in (*options.prompts, *options.stage_judges):
        if name not in asked:
            hint = suggestion(name, asked)
            raise UsageError(f"The chosen evaluators ask no question {name}. {hint}".rstrip())
    if options.threshold is not None and all(each.threshold is None for each in evaluators):
        raise UsageError("--threshold needs an evaluator that gives a score, such as seav or m3.")


def _judges(evaluator: Evaluator, options: RunOptions, services: Services) -> dict[str, str]:
    """The judge of each of the evaluator's questions."""
    return {
        name: (options.stage_judges.get(name) or services.judge_spec).strip()
        for name in evaluator.templates()
    }


def _beyond_embedded(evaluator: Evaluator, options: RunOptions, services: Services) -> list[str]:
    """The evaluator's questions that would go to the embedded judge, which has no rule for them."""
    judges = _judges(evaluator, options, services)
    return [name for name in judges if judges[name] == EMBEDDED and name not in embedded.QUESTIONS]


def _check_embedded_seav(
    seav: Seav, judges: Mapping[str, str], options: RunOptions, services: Services
) -> None:
    embedded_asks = {name for name, judge in judges.items() if judge == EMBEDDED}
    if embedded_asks & {"verify", "verify_together", "order"} and services.evidence is None:
        raise services.embedded_without_evidence()
    if "verify" in embedded_asks and seav.chosen.step_context:
        without = {name: x for name, x in options.options.items() if "step_context" not in name}
        raise CannotRun(
            "The embedded judge cannot use the option step_context.",
            Remedy("To run without it:", options=without),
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


def _causes_of_conflict(stored: Column, assignment: Assignment) -> tuple[bool, bool]:
    """Whether a new release has changed the method, and whether this run chose other settings."""
    evaluator, setup, wanted = assignment.evaluator, assignment.setup, assignment.column
    if stored.evaluator != wanted.evaluator:
        return False, True
    was, now = stored.settings, wanted.settings
    chosen = evaluator.chosen.model_dump(mode="json")
    left_at_default = chosen.keys() - evaluator.chosen.model_fields_set
    # A difference that remains under the stored column's own options can only be the release's.
    as_it_was = copy(evaluator)
    with suppress(ValidationError):  # a value that is no longer offered
        as_it_was.chosen = evaluator.chosen.model_validate(
            {name: was.options.get(name, value) for name, value in chosen.items()}
        )
    same_judges = (was.judges, was.temperature) == (now.judges, now.temperature)
    # An option that names a template's file is stored as that prompt's digest alone.
    own_templates = evaluator.chosen.model_fields_set - evaluator.options().keys()

    def comes_from_release(setting: str) -> bool:
        if setting.startswith(_PROMPT):
            return setting.removeprefix(_PROMPT) not in setup.wording and not own_templates
        if setting.startswith(_OPTION):
            return setting.removeprefix(_OPTION) in left_at_default
        return same_judges and setting in ("judge_version", "default_temperature")

    closest = replace(wanted, settings=_column_settings(as_it_was, setup))
    return (
        any(comes_from_release(each.setting) for each in stored.differences(closest)),
        not all(comes_from_release(each.setting) for each in stored.differences(wanted)),
    )


def _conflict_sentence(stored: Column, wanted: Column, *, method_changed: bool) -> str:
    said, prompts = [], []
    for each in stored.differences(wanted):
        if each.setting.startswith(_PROMPT):  # their digests would tell nobody anything
            prompts.append(each.setting.removeprefix(_PROMPT))
        else:
            said.append(str(each))
    if prompts:
        said.append(f"the prompts differ ({listed(prompts)})")
    if method_changed:
        return f"The method has changed since the column {stored.name} was made: {'; '.join(said)}."
    return f"The column {stored.name} was made with other settings: {'; '.join(said)}."


def _at_stored_threshold(column: Column, repeat: int, columns: Columns) -> Column:
    """A new repeat takes the first column's threshold, or its verdicts would only seem unstable."""
    stored = columns.find(column.name)
    if stored is None and repeat > 1:
        stored = columns.find(column.name.removesuffix(f"_r{repeat}"))
    if stored and stored.evaluator == column.evaluator:
        return replace(column, threshold=stored.threshold)
    return column


def _new_column_remedies(
    options: RunOptions, services: Services, columns: Columns, assignments: Sequence[Assignment]
) -> Iterator[Remedy]:
    """The same run under the first numbered name that is free, or that such a run took before."""
    old = [each.column.name for each in assignments]
    is_prefix = len({each.evaluator.name for each in assignments}) > 1
    stem = re.sub(r"\d+$", "", options.column or "")
    if not stem:
        stem = "v" if is_prefix else f"{old[0]}_"
    if stem == options.column:
        stem += "_"
    for number in count(2):
        name = f"{stem}{number}"
        new = [each.column for each in _assign(replace(options, column=name), services)]
        if not any(map(columns.conflicting, new)):
            break
    says = f"To judge into {listed([each.name for each in new])}, reusing the stored calls:"
    yield Remedy(says, column=name)
    if (main := columns.main()) and main.name in old:
        successor = new[old.index(main.name)].name
        yield Remedy(f"Rates go by {main.name} until you say `seav use {successor}`.")
