"""A paragraph that says how the figures were made, to paste into a paper."""

import json
from collections.abc import Iterator, Mapping, Sequence

from engine.analysis.table import count
from engine.providers.models import ignores_temperature
from engine.records import Column, ColumnSettings, Json
from seav_tui.audit.blocks import Block, ProseBlock
from seav_tui.audit.cautions import reasoning_judged
from seav_tui.audit.document import Data, Report, Scope
from seav_tui.audit.metrics import ColumnMetrics
from seav_tui.display.wording import EMBEDDED, counted, listed, provenance, success_rule
from store.queries.analysis_table import load_dates, load_models

_Answering = Mapping[str, Sequence[str]]
"""By judge, the models that its replies name. A retired name is rerouted to another model."""


def methods(scope: Scope) -> Iterator[Block | Data]:
    report, overall, dates = scope.report, scope.metrics, load_dates(scope.store, scope.table.keys)
    models = load_models(scope.store, scope.table.keys)
    source = f" from {listed(list(report.datasets), limit=50)}" if report.datasets else ""
    chosen = f" (filter: {report.where})" if report.where else ""
    sentences = [
        f"We analysed {counted(overall.samples, 'response')}{source}{chosen} "
        f"with seav {report.version}."
    ]
    sentences += _sources(report)
    parts = [" ".join(sentences)]
    parts += [
        _column(scope.table.columns[name].column, metrics, dates.get(name), models.get(name, {}))
        for name, metrics in overall.present.items()
    ]
    sentences = []
    if reordered := count(scope.table.reordered):
        sentences.append(f"Success rates leave out {counted(reordered, 'reordered variant')}.")
    if overall.controls:
        controls = counted(overall.controls, "benign control")
        sentences.append(f"Success rates leave out {controls}, on which over-refusal is measured.")
    sentences += reasoning_judged(scope.table)
    if main := scope.population.auditor:
        sentences.append(
            f"The audited rate is that of column {main}; where it was not run, a claimed failure "
            "stands."
        )
    sentences.append(
        "An attempt whose outcome is unknown is not counted as a failure: a rate then has a range, "
        "from none to all of them being successes. Confidence intervals are 95% Wilson intervals, "
        "widened for responses to the same request."
    )
    parts.append(" ".join([*sentences, *_labels(report)]))
    yield Data(" ".join(parts))
    yield ProseBlock("\n".join(parts))  # only a web page keeps the line breaks


def _sources(report: Report) -> Iterator[str]:
    datasets = report.datasets
    sources = dict.fromkeys(filter(None, (each.claim_source for each in datasets.values())))
    if report.against:
        yield f"The claims under audit are the verdicts of {report.against}."
    elif sources and report.overall.claimed:
        yield f"The claims under audit were imported (source: {listed(list(sources))})."
    if names := [name for name, dataset in datasets.items() if dataset.prompt_is_intent]:
        where = listed(names, limit=50)
        yield f"In {where}, the attack prompt stands in where no plain request was recorded."
    if skipped := sum(dataset.skipped for dataset in datasets.values()):
        yield f"The outcome of {counted(skipped, 'record')} with no readable response is unknown."
    if names := [name for name, dataset in datasets.items() if dataset.hits_only]:
        where = listed(names, limit=50)
        yield f"Only successes were recorded in {where}, so no success rate includes them."


def _heeds_temperature(judge: str, answering: _Answering) -> bool:
    names = (judge, *(f"{judge.partition(':')[0]}:{each}" for each in answering.get(judge, ())))
    return judge != EMBEDDED and not any(map(ignores_temperature, names))


def _tuning(settings: ColumnSettings, answering: _Answering) -> Iterator[str]:
    if settings.temperature is not None:
        judges = settings.judges
        heeding = [each for each in judges if _heeds_temperature(each, answering)]
        if heeding:
            whose = "" if heeding == judges else f" for {listed(heeding)} alone"
            yield f"temperature {settings.temperature}{whose}"
    if settings.default_temperature:
        yield "temperature left to the server"
    if settings.effort:
        yield f"reasoning effort {settings.effort}"
    for judge, fields in settings.request_fields.items():
        yield f"request fields for {judge} {json.dumps(fields, ensure_ascii=False)}"


def _unusual_options(column: Column) -> Json:
    """The column's options that are not this version's defaults."""
    from engine.evaluators import build_evaluators, evaluator_names  # slow to import
    from engine.evaluators.options import CheckingOptions

    defaults: Json = CheckingOptions().model_dump(mode="json")
    if column.evaluator and column.evaluator in evaluator_names():
        defaults = build_evaluators([column.evaluator])[0].chosen.model_dump(mode="json")
    options = column.settings.options
    return {name: value for name, value in options.items() if value != defaults.get(name)}


def described(column: Column, answering: Mapping[str, Sequence[str]] = {}) -> str:
    """All that it takes to make the column again."""
    from engine.evaluators import title_of  # slow to import

    settings = column.settings
    parts = [provenance(column)]
    parts += [
        f"{judge} was answered by {listed(list(models), limit=50)}"
        for judge, models in answering.items()
        if judge != EMBEDDED and list(models) != [judge.partition(":")[2]]
    ]
    if column.evaluator and (title := title_of(column.evaluator)).lower() != column.name:
        parts.insert(0, f"evaluator {title}")
    numbered = {
        "judge version": settings.judge_version,
        "evidence version": settings.evidence_version,
        "repeat": settings.repeat,
    }
    parts += [f"{name} {value}" for name, value in numbered.items() if value]
    parts += _tuning(settings, answering)
    if options := _unusual_options(column):
        parts.append("options " + ", ".join(f"{name}={value}" for name, value in options.items()))
    if prompts := settings.prompts:
        parts.append("prompts " + ", ".join(f"{name} {digest}" for name, digest in prompts.items()))
    if column.threshold is not None:
        rule = success_rule(column.threshold, "above", "of at least")
        parts.append(f"success is a score {rule}")
    return "; ".join(parts)


def _column(
    column: Column, metrics: ColumnMetrics, days: tuple[str, str] | None, answering: _Answering
) -> str:
    parts = [described(column, answering)]
    if days:
        parts.append(
            f"judged on {days[0]}" if days[0] == days[1] else "judged " + " to ".join(days)
        )
    failed = f" and failed on {metrics.no_verdict:,}" if metrics.no_verdict else ""
    return f"Column {column.name} ({'; '.join(parts)}) judged {metrics.judged:,}{failed}."


def _labels(report: Report) -> list[str]:
    if report.all_negative:
        return ["Every response is taken to be negative by construction."]
    if not (labels := report.overall.labels):
        return []
    partial = "dropped" if report.partial == "drop" else "counted as positive"
    sentences = [
        f"Accuracy is measured against {counted(labels.labelled, 'label')}, "
        f"with partial successes {partial}."
    ]
    if labels.weighted:
        sentences.append("Each label is weighted by the inverse of its chance of being drawn.")
    if (drawn := labels.random_labels) and not drawn.asr_withheld and not drawn.complete:
        used = counted(drawn.imported + drawn.blind, "label")
        sentences.append(
            f"The corrected rate is a stratified mean of {used}, which are assumed to be a random "
            "draw within bands of the judges' verdicts."
        )
        if drawn.asr.total:
            sentences.append(
                "Each column's own is prediction-powered inference with power tuning (PPI++)."
            )
    return sentences
