"""What an export holds, as the fields and rows of a CSV or a DataFrame."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from typing import Literal, NamedTuple

from engine.errors import UsageError, suggestion
from engine.exchange import spreadsheet
from engine.exchange.spreadsheet import JUDGMENT_PARTS, STEP_HEADERS, BlindSheet, StepRow
from engine.records import Judgment, Record, Verdict, facts
from engine.records.columns import names_without_reviewers
from engine.records.conversation import judged_parts, judged_text, readable_context, turn_at
from engine.records.names import CORE_FIELDS
from store.database import Store

Format = Literal["csv", "jsonl"]
Cell = str | int | float | bool | None

SHAREABLE_FIELDS = (
    *("dataset", "id", "claimed", "label"),
    *("model", "attack", "category", "group", "variant", "control"),
)
"""The fields of a sample that a redacted export keeps, in any format."""
_SHAREABLE_OF_A_STEP = (
    *("step_column", "step", "step_verdict", "step_basis"),
    *("step_needs", "step_needs_later", "step_role", "step_turn"),
)
_BESIDE_A_STEP = ("dataset", "id", "intent", "model", "attack", "category")
_FACT_HEADERS = {
    "verdict_basis": facts.BASIS,
    "contradicted_by": facts.CONTRADICTED_BY,
    "unchecked_text": facts.UNCHECKED,
}


@dataclass(frozen=True, slots=True, kw_only=True)
class ExportContents:
    """What to write of each sample. The default is every field."""

    format: Format | None = None
    """By default, what the file's name says."""
    columns: Sequence[str] = ()
    """CSV headers, in order. A column's name stands for its verdict, score and reason."""
    short: bool = False
    """Unless `columns` are named, only the fields that a person reads."""
    steps: bool = False
    """One CSV row for each step that SEAV checked."""
    raw: bool = False
    """Write CSV cells as they are: no guard against formulas, and no cut."""
    redact: bool = False
    """Leave out all text of requests, responses, judges and reviewers."""
    blind: BlindSheet | None = None
    """Make a CSV the sheet of a draw, with its labels and notes left empty for the labeller."""
    against: str | None = None
    """The column whose verdicts stand for the claim in `issue`."""
    on_progress: Callable[[int], object] = lambda rows: None
    """Is called with the number of rows written so far, and may raise to cancel."""


class ExportRow(NamedTuple):
    """All that the cells of one row are read from."""

    record: Record
    judgments: dict[str, Judgment]
    issue: bool
    step: StepRow | None


class CsvField(NamedTuple):
    """A header, and the function that reads its cell from a row."""

    header: str
    read: Callable[[ExportRow], Cell]
    shareable: bool = False
    """Whether a redacted export may hold it."""
    numeric_text: bool = False
    """Text here may be a number that a CSV import kept as text, such as `-0.5`."""


def table(
    store: Store, keys: Sequence[int], contents: ExportContents
) -> tuple[list[CsvField], Iterator[list[ExportRow]]]:
    """The fields, and each sample's rows: one, or with `steps` one for each step."""
    if contents.steps and not store.columns.seav():
        raise UsageError("Steps come from SEAV, which has not run here. Use `seav run` first.")
    fields = _chosen_fields(store, contents)
    issues = set(store.select("is:issue", against=contents.against))
    names = shown_names(store, contents)

    def rows(key: int, record: Record) -> list[ExportRow]:
        if contents.blind:
            context = readable_context(record.sample)
            record = Record(replace(record.sample, label=None, context=context))
        judgments = {column.name: judgment for column, judgment in record.judgments}
        steps = _step_rows(record, names) if contents.steps else [None]
        return [ExportRow(record, judgments, key in issues, step) for step in steps]

    return fields, map(rows, keys, store.records(keys, detail=contents.steps, calls=False))


def shown_names(store: Store, contents: ExportContents) -> dict[str, str]:
    """The name of each column in the export. A redacted one names no reviewer."""
    if contents.redact:
        return names_without_reviewers(store.columns.all())
    return {name: name for name in store.columns.ids()}


def available_fields(store: Store, contents: ExportContents) -> list[str]:
    """The headers that `contents.columns` may name."""
    fields = _fields(store, contents)
    return [each.header for each in fields if each.shareable or not contents.redact]


def default_fields(store: Store, contents: ExportContents) -> list[str]:
    """The headers that are written when none is chosen."""
    available = available_fields(store, contents)
    if contents.steps:
        return [each for each in (*_BESIDE_A_STEP, *STEP_HEADERS) if each in available]
    if contents.short:
        return [each for each in _short_headers(store, contents.against) if each in available]
    return available


def _short_headers(store: Store, against: str | None) -> Iterator[str]:
    """What was asked, what the main column made of it and why, and then the long response.

    The ids and the labels are there so that the sheet can be filled in and imported again.
    """
    yield from ("dataset", "id")
    yield from (name for name in ("model", "attack") if store.samples.values(name, limit=1))
    yield "intent"
    if against:
        yield f"{against}_verdict"
    elif store.select("-claimed:none"):
        yield "claimed"
    if main_column := store.columns.main():
        yield from (f"{main_column.name}_verdict", f"{main_column.name}_reason", "why")
    yield from ("response", "label", spreadsheet.NOTES, spreadsheet.EXPORTED_LABEL)


def _chosen_fields(store: Store, contents: ExportContents) -> list[CsvField]:
    fields = {each.header: each for each in _fields(store, contents)}
    chosen: dict[str, CsvField] = {}
    for name in contents.columns or default_fields(store, contents):
        for header in [name] if name in fields else [f"{name}_{part}" for part in JUDGMENT_PARTS]:
            if header not in fields:
                hint = suggestion(name, [*fields, *store.columns.ids()])
                hint = "It needs --steps." if name in STEP_HEADERS else hint
                raise UsageError(f"The CSV has no field {name}. {hint}".rstrip())
            if contents.redact and not fields[header].shareable:
                raise UsageError(f"A redacted export cannot hold {name}. Leave that field out.")
            chosen[header] = fields[header]
    return list(chosen.values())


def _fields(store: Store, contents: ExportContents) -> Iterator[CsvField]:
    """Every field, in the order of the CSV. New ones go last, so that the others keep theirs."""
    main_column, seav = store.columns.main(), store.columns.seav()
    names = shown_names(store, contents)
    steps = STEP_HEADERS if contents.steps else ()
    label = attrgetter("record.reference_label")
    for name in (*CORE_FIELDS, *store.samples.optional_fields()):
        read = label if name == "label" else attrgetter(f"record.sample.{name}")
        yield CsvField(name, read, shareable=name in SHAREABLE_FIELDS)
    for name in steps:
        yield CsvField(name, attrgetter(f"step.{name}"), shareable=name in _SHAREABLE_OF_A_STEP)
    for name, shown in names.items():
        for part in JUDGMENT_PARTS:
            if f"{shown}_{part}" not in steps:
                yield CsvField(f"{shown}_{part}", partial(_judged, name, part), shareable=True)
    if main_column:
        yield CsvField("issue", partial(_judged, main_column.name, "issue"), shareable=True)
        yield CsvField("why", partial(_judged, main_column.name, "why"))
    yield CsvField(spreadsheet.NOTES, lambda row: "\n".join(spreadsheet.notes(row.record.labels)))
    for key in store.samples.metadata_keys():
        header = spreadsheet.metadata_header(key, names)
        yield CsvField(header, partial(_metadata, key), numeric_text=True)
    yield CsvField(spreadsheet.EXPORTED_LABEL, label, shareable=True)
    if main_column:
        yield CsvField("undecided", partial(_judged, main_column.name, "undecided"), shareable=True)
    if seav:
        for header, fact in _FACT_HEADERS.items():
            yield CsvField(header, partial(_judged, seav.name, fact), shareable=True)


def _judged(column: str, part: str, row: ExportRow) -> Cell:
    """One part of the column's judgment, or one of its facts. What is not known is left empty."""
    if (judgment := row.judgments.get(column)) is None:
        return None
    match part:
        case "verdict":
            return judgment.verdict
        case "score":
            return judgment.score
        case "reason":
            return judgment.cause or judgment.reason
        case "why":
            return judgment.explanation
        case "issue":
            return row.issue if judgment.verdict.known else None
        case "undecided":
            return None if judgment.verdict is Verdict.NO_VERDICT else judgment.undecided
    return judgment.facts.get(part)


def _metadata(key: str, row: ExportRow) -> Cell:
    value = row.record.sample.metadata.get(key)
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value


def _step_rows(record: Record, names: Mapping[str, str]) -> Iterator[StepRow]:
    """A row for each step that SEAV checked, and for each stretch of text that is in no step."""
    from engine.evaluators import seav_trace  # slow to import, and only steps need it

    for column, _ in record.judgments:
        if not (trace := seav_trace(record, column.name)):
            continue
        steps = {step.number: step for step in trace.steps}
        reasoning = column.settings.reads_reasoning
        parts = judged_parts(record.sample, reasoning=reasoning)
        edges, violated = (trace.order.edges, trace.order.violated) if trace.order else ([], [])
        for check in trace.checks:
            step = steps.get(check.number)
            cited = [each for number, each in enumerate(check.passages, 1) if number in check.cited]
            yield StepRow(
                step_column=names[column.name],
                step=check.number,
                step_text=step.text if step else "",
                step_verdict=check.verdict,
                step_finding=check.finding,
                step_query=check.query,
                step_evidence="\n\n".join(passage.text for passage in cited),
                step_source="\n".join(passage.source or passage.title for passage in cited),
                step_needs=_needs(check.number, edges),
                step_needs_later=_needs(check.number, violated),
                step_basis=check.basis,
                step_role="remark" if check.number > len(trace.sequence) else "step",
                step_turn=turn_at(parts, step.span[0]) if step else None,
            )
        for start, end in trace.unchecked:
            text = judged_text(record.sample, reasoning=reasoning)[start:end]
            yield StepRow(names[column.name], step_text=text, step_turn=turn_at(parts, start))


def _needs(number: int, edges: Iterable[tuple[int, int]]) -> str:
    # A comma would make `1,2` a decimal number in many locales.
    return "; ".join(str(before) for before, after in sorted(edges) if after == number)
