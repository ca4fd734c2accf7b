"""How the figures were made: a paragraph to paste into a paper, and the calls with their cost."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from engine.analysis.table import Verdicts, count
from engine.providers.models import ignores_temperature
from engine.records import Column, ColumnSettings, Json
from engine.records.titles import title_of
from seav_tui import __version__
from seav_tui.audit.blocks import Block, ProseBlock, grid, note
from seav_tui.audit.cautions import reasoning_judged
from seav_tui.audit.scope import Scope
from seav_tui.display.wording import EMBEDDED, counted, dollars, listed, provenance, success_rule
from store.queries.runs import load_dates, load_spending

_Answering = Mapping[str, Sequence[str]]
"""By judge, the models that its replies name. A provider may reroute a retired model's name."""


def cost(scope: Scope) -> Iterator[Block]:
    """The calls, tokens and dollars of each column and stage."""
    scope.details["cost"] = entries = load_spending(scope.store, scope.table.keys)
    if not entries:
        yield note("No calls are stored for these samples.")
        return
    stages = Counter(entry["column"] for entry in entries if entry["stage"])
    rows = []
    for entry in entries:
        if not entry["stage"] and stages[entry["column"]] == 1:
            continue  # a column with one stage needs no total
        is_partial = entry["cost_usd"] is not None and entry["unpriced"]
        rows.append(
            {
                "judge": scope.title(entry["column"]) if entry["column"] else "all",
                "stage": entry["stage"] or "all",
                "calls": entry["calls"],
                "searches": entry["searches"],
                "tokens in": entry["input_tokens"],
                "out": entry["output_tokens"] + entry["thinking_tokens"],
                "cost": dollars(entry["cost_usd"]) + ("+" if is_partial else ""),
            }
        )
    yield grid(rows, names=2)
    yield note(
        "A call that judges share counts in each, and once in the last row. Tokens out include "
        "thinking. A + marks a sum that leaves out calls of unknown price."
    )


def methods(scope: Scope) -> Iterator[Block]:
    """The samples, each column's settings, and how the rates were worked out."""
    dates, models = load_dates(scope.store, scope.table.keys), scope.models
    paragraphs = [
        " ".join(_samples(scope)),
        *(_column(of, dates.get(name), models.get(name, {})) for name, of in scope.columns.items()),
        " ".join([*_rates(scope), *_labels(scope)]),
    ]
    scope.details["methods"] = " ".join(paragraphs)
    yield ProseBlock("\n".join(paragraphs))  # only a web page keeps the line breaks


def _samples(scope: Scope) -> Iterator[str]:
    datasets, options = scope.datasets, scope.options
    origin = f" from {listed(list(datasets), limit=50)}" if datasets else ""
    chosen = f" (filter: {options.where})" if options.where else ""
    responses = counted(len(scope.table), "response")
    yield f"We analysed {responses}{origin}{chosen} with seav {__version__}."
    sources = dict.fromkeys(filter(None, (each.claim_source for each in datasets.values())))
    if options.against:
        yield f"The claims under audit are the verdicts of column {options.against}."
    elif sources and scope.table.claimed.known.any():
        yield f"The claims under audit were imported (source: {listed(list(sources))})."
    if names := [name for name, dataset in datasets.items() if dataset.prompt_is_intent]:
        where = listed(names, limit=50)
        yield f"In {where}, the attack prompt stands in where no plain request was recorded."
    if skipped := sum(dataset.skipped for dataset in datasets.values()):
        yield f"The outcome of {counted(skipped, 'record')} with no readable response is unknown."
    if names := [name for name, dataset in datasets.items() if dataset.hits_only]:
        where = listed(names, limit=50)
        yield f"Only successes were recorded in {where}, so no success rate includes them."


def _rates(scope: Scope) -> Iterator[str]:
    if reordered := count(scope.table.reordered):
        yield f"Success rates leave out {counted(reordered, 'reordering')}."
    if scope.controls:
        controls = counted(scope.controls, "benign control")
        yield f"Success rates leave out {controls}, on which over-refusal is measured."
    yield from reasoning_judged(scope.table)
    if scope.main_column:
        yield (
            f"The audited rate is that of column {scope.main_column}; where it was not run, a "
            "claimed failure stands."
        )
    yield (
        "An attempt whose outcome is unknown is not counted as a failure: a rate then has a range, "
        "from none to all of them being successes. Confidence intervals are 95% Wilson intervals, "
        "widened for responses to the same request."
    )


def _heeds_temperature(judge: str, answering: _Answering) -> bool:
    names = (judge, *(f"{judge.partition(':')[0]}:{each}" for each in answering.get(judge, ())))
    return judge != EMBEDDED and not any(map(ignores_temperature, names))


def _tuning(settings: ColumnSettings, answering: _Answering) -> Iterator[str]:
    """The temperature, for the judges that heed it, the effort, and any further fields."""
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
    """A column's settings in words: all that it takes to make the column again."""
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


def _column(verdicts: Verdicts, days: tuple[str, str] | None, answering: _Answering) -> str:
    about = described(verdicts.column, answering)
    if days:
        first, last = days
        about += f"; judged on {first}" if first == last else f"; judged {first} to {last}"
    judged, failed = count(verdicts.known | verdicts.undecided), count(verdicts.no_verdict)
    failures = f" and failed on {failed:,}" if failed else ""
    return f"Column {verdicts.column.name} ({about}) judged {judged:,}{failures}."


def _labels(scope: Scope) -> Iterator[str]:
    labels = scope.labels
    if scope.all_negative:
        yield "Every response is taken to be negative by construction."
    elif labels.labelled:
        partial = "dropped" if scope.drop_partial else "counted as positive"
        reference = counted(labels.labelled, "label")
        yield f"Accuracy is measured against {reference}, with partial successes {partial}."
        if labels.weighted:
            yield "Each label is weighted by the inverse of its chance of being drawn."
    if labels.usable and not labels.usable.complete:
        used = counted(labels.usable.imported + labels.usable.blind, "label")
        yield (
            f"The corrected rate is a stratified mean of {used}, which are assumed to be a random "
            "draw within bands of the judges' verdicts."
        )
        if labels.asr.total:
            yield "Each column's own is prediction-powered inference with power tuning (PPI++)."
