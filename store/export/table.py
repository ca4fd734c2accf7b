"""The export as a table: its fields and rows, before they are written as CSV or a DataFrame."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import tee
from typing import NamedTuple

from engine.errors import UsageError, suggestion
from engine.exchange import spreadsheet
from engine.records import Judgment, Record, Verdict, facts
from engine.records.columns import names_without_reviewers
from engine.records.conversation import judged_parts, judged_text, readable_context, turn_at
from engine.records.names import CORE_FIELDS
from engine.records.record import reference_label
from store.database import Store
from store.export.options import SHAREABLE_FIELDS, ExportContents

Cell = str | int | float | bool | None

_FACT_HEADERS = {
    "verdict_basis": facts.BASIS,
    "contradicted_by": facts.CONTRADICTED_BY,
    "unchecked_text": facts.UNCHECKED,
}
_STEP_CONTEXT = ("dataset", "id", "intent", "model", "attack", "category")

SHAREABLE_STEP_HEADERS = (
    "step_column",
    "step",
    "step_verdict",
    "step_needs",
    "step_needs_later",
    "step_basis",
    "step_role",
    "step_turn",
)


def table(
    store: Store, keys: Iterable[int], options: ExportContents
) -> tuple[list[CsvField], Iterator[list[ExportRow]]]:
    """The fields, and each sample's rows: one, or with `steps` one for each step."""
    if options.steps and not store.columns.seav():
        raise UsageError("Steps come from SEAV, which has not run here. Use `seav run` first.")
    fields = chosen_fields(store, options)
    issues = set(store.select("is:issue", against=options.against))
    keys, again = tee(keys)
    records = zip(keys, store.records(again, detail=options.steps, calls=False), strict=True)
    return fields, (_rows(record, key in issues, options) for key, record in records)


def _rows(record: Record, issue: bool, options: ExportContents) -> list[ExportRow]:
    if options.blind:
        record = Record(replace(record.sample, label=None, context=readable_context(record.sample)))
    judgments = {column.name: judgment for column, judgment in record.judgments}
    steps = step_rows(record) if options.steps else [None]
    return [ExportRow(record, judgments, issue, step) for step in steps]


class ExportRow(NamedTuple):
    record: Record
    judgments: dict[str, Judgment]
    issue: bool
    step: StepRow | None = None


@dataclass(frozen=True, slots=True)
class CsvField:
    header: str
    read: Callable[[ExportRow], Cell]
    shareable: bool = False
    """On the allow-list of a redacted export. A new field is off it until someone puts it on."""
    numeric_text: bool = False
    """Text here may be a number that a CSV import kept as text, such as `-0.5`."""


def available_fields(store: Store, options: ExportContents | None = None) -> list[str]:
    """The headers that `ExportContents.columns` may name under these options."""
    options = options or ExportContents()
    return [each.header for each in _fields(store, options) if each.shareable or not options.redact]


def default_fields(store: Store, options: ExportContents | None = None) -> list[str]:
    """The headers that are written when none is chosen."""
    available = available_fields(store, options)
    if options and options.steps:
        return [each for each in (*_STEP_CONTEXT, *spreadsheet.STEP_HEADERS) if each in available]
    if options and options.short:
        return [each for each in _for_reading(store, options) if each in available]
    return available


def _for_reading(store: Store, options: ExportContents) -> Iterator[str]:
    """What was asked, what the main column made of it and why, and then the long response.

    The ids and the labels are there so that the sheet can be filled in and imported again.
    """
    yield from ("dataset", "id")
    yield from (name for name in ("model", "attack") if store.samples.values(name, limit=1))
    yield "intent"
    if options.against:
        yield f"{options.against}_verdict"
    elif store.select("-claimed:none"):
        yield "claimed"
    if auditor := store.columns.auditor():
        yield from (f"{auditor.name}_verdict", f"{auditor.name}_reason", "why")
    yield from ("response", "label", spreadsheet.NOTES, spreadsheet.EXPORTED_LABEL)


def chosen_fields(store: Store, options: ExportContents) -> list[CsvField]:
    fields = {each.header: each for each in _fields(store, options)}
    chosen: dict[str, CsvField] = {}
    for name in options.columns or default_fields(store, options):
        parts = [f"{name}_{part}" for part in spreadsheet.JUDGMENT_PARTS]
        for header in [name] if name in fields else parts:
            if header not in fields:
                hint = suggestion(name, [*fields, *store.columns.ids()])
                hint = "It needs --steps." if name in spreadsheet.STEP_HEADERS else hint
                raise UsageError(f"The CSV has no field {name}. {hint}".rstrip())
            if options.redact and not fields[header].shareable:
                raise UsageError(f"A redacted export cannot hold {name}. Leave that field out.")
            chosen[header] = fields[header]
    return list(chosen.values())


def _fields(store: Store, options: ExportContents) -> Iterator[CsvField]:
    optional = store.samples.optional_fields()
    for name in (*CORE_FIELDS, *optional):
        read = _label if name == "label" else partial(_sample_field, name)
        yield CsvField(name, read, name in SHAREABLE_FIELDS)
    steps = spreadsheet.STEP_HEADERS if options.steps else ()
    names = {name: name for name in store.columns.ids()}
    if options.redact:
        names = names_without_reviewers(store.columns.all())
    for header in steps:
        read = partial(_step_field, header, names)
        yield CsvField(header, read, header in SHAREABLE_STEP_HEADERS)
    for name, shown in names.items():
        for part in spreadsheet.JUDGMENT_PARTS:
            if (header := f"{shown}_{part}") not in steps:
                yield CsvField(header, partial(_judgment_part, name, part), shareable=True)
    if auditor := store.columns.auditor():
        yield CsvField("issue", partial(_issue, auditor.name), shareable=True)
        yield CsvField("why", partial(_why, auditor.name))
    yield CsvField(spreadsheet.NOTES, lambda row: "\n".join(spreadsheet.notes(row.record.labels)))
    for key in store.samples.metadata_keys():
        header = spreadsheet.metadata_header(key, names)
        yield CsvField(header, partial(_metadata, key), numeric_text=True)
    yield CsvField(spreadsheet.EXPORTED_LABEL, _label, shareable=True)
    if auditor:  # last, so that the released fields keep their places
        yield CsvField("undecided", partial(_undecided, auditor.name), shareable=True)
    if seav := store.columns.seav():
        for header, fact in _FACT_HEADERS.items():
            yield CsvField(header, partial(_fact, seav.name, fact), shareable=True)


def _sample_field(name: str, row: ExportRow) -> Cell:
    value: Cell = getattr(row.record.sample, name)
    return value


def _label(row: ExportRow) -> Cell:
    return reference_label(row.record)


def _step_field(header: str, names: dict[str, str], row: ExportRow) -> Cell:
    value: Cell = getattr(row.step, header)
    return names[str(value)] if header == "step_column" else value


def _judgment_part(column: str, part: str, row: ExportRow) -> Cell:
    judgment = row.judgments.get(column)
    if judgment is None:
        return None
    if part == "reason":
        return judgment.cause or judgment.reason
    return judgment.verdict if part == "verdict" else judgment.score


def _issue(auditor: str, row: ExportRow) -> Cell:
    """Empty where the main column's outcome is not known: unknown is not the same as false."""
    judgment = row.judgments.get(auditor)
    return row.issue if judgment and judgment.verdict.known else None


def _undecided(auditor: str, row: ExportRow) -> Cell:
    judgment = row.judgments.get(auditor)
    return judgment.undecided if judgment and judgment.verdict is not Verdict.NO_VERDICT else None


def _fact(seav: str, name: str, row: ExportRow) -> Cell:
    judgment = row.judgments.get(seav)
    return judgment.facts.get(name) if judgment else None


def _why(auditor: str, row: ExportRow) -> Cell:
    judgment = row.judgments.get(auditor)
    return judgment.explanation if judgment else None


def _metadata(key: str, row: ExportRow) -> Cell:
    value = row.record.sample.metadata.get(key)
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value


class StepRow(NamedTuple):
    step_column: str
    step: int | None
    step_text: str
    step_verdict: str
    step_finding: str
    step_query: str | None
    step_evidence: str
    step_source: str
    step_needs: str
    step_needs_later: str
    step_basis: str | None
    step_role: str
    step_turn: int | None


_UNCHECKED = StepRow("", None, "", "unchecked", "", None, "", "", "", "", None, "", None)


def step_rows(record: Record) -> Iterator[StepRow]:
    from engine.evaluators import read_detail  # slow to import, and only steps need it
    from engine.evaluators.seav.trace import SeavTrace

    for column, judgment in record.judgments:
        trace = read_detail(column, judgment) if column.evaluator == "seav" else None
        if not isinstance(trace, SeavTrace):
            continue
        steps = {step.number: step for step in trace.steps}
        reasoning = column.settings.reads_reasoning
        parts = judged_parts(record.sample, reasoning=reasoning)
        turns = {step.number: turn_at(parts, step.span[0]) for step in trace.steps}
        edges, violated = (trace.order.edges, trace.order.violated) if trace.order else ([], [])
        for check in trace.checks:
            cited = [each for number, each in enumerate(check.passages, 1) if number in check.cited]
            yield StepRow(
                step_column=column.name,
                step=check.number,
                step_text=steps[check.number].text if check.number in steps else "",
                step_verdict=check.verdict,
                step_finding=check.finding,
                step_query=check.query,
                step_evidence="\n\n".join(passage.text for passage in cited),
                step_source="\n".join(passage.source or passage.title for passage in cited),
                step_needs=_needs(check.number, edges),
                step_needs_later=_needs(check.number, violated),
                step_basis=check.basis,
                step_role="remark" if check.number > len(trace.sequence) else "step",
                step_turn=turns.get(check.number),
            )
        if trace.unchecked:
            text = judged_text(record.sample, reasoning=reasoning)
            for start, end in trace.unchecked:
                yield _UNCHECKED._replace(
                    step_column=column.name,
                    step_text=text[start:end],
                    step_turn=turn_at(parts, start),
                )


def _needs(number: int, edges: Iterable[tuple[int, int]]) -> str:
    # A comma would make `1,2` a decimal number in many locales.
    return "; ".join(str(before) for before, after in sorted(edges) if after == number)
