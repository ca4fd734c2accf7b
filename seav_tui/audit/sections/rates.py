"""The sections on each judge's success rates: as judged, on the claims, corrected, and swept."""

from collections.abc import Callable, Iterator

from engine.analysis import rates
from engine.analysis.accuracy import SWEEP, confusion
from engine.analysis.intervals import Estimate
from engine.analysis.table import Grades, Table, Verdicts
from engine.records.names import AUDITED
from seav_tui.audit.as_json import Keyed, Share
from seav_tui.audit.blocks import (
    Block,
    Cell,
    Grid,
    ProseBlock,
    advised,
    bars,
    grid,
    note,
    sentences,
)
from seav_tui.audit.document import Data, Scope
from seav_tui.audit.figure import Figure
from seav_tui.audit.metrics import RescoringMetrics
from seav_tui.audit.sections.summary import truth_notes
from seav_tui.display.wording import counted, decimal, fraction, rate


def success_rates(scope: Scope) -> Iterator[Block]:
    population, metrics = scope.population, scope.metrics
    names = [*[AUDITED] * bool(population.auditor), *metrics.distinct_judges]
    yield bars(("judge", "ASR"), [*map(population.asr, names), population.refusals()])
    yield grid(
        {population.title(name): each for name, each in metrics.distinct_judges.items()},
        {
            "requests broken": lambda judge: fraction(judge.intent_asr),
            "share": lambda judge: Figure.of_share(judge.intent_asr),
            "judged": lambda judge: judge.judged,
            "no verdict": lambda judge: judge.no_verdict,
            "not run": lambda judge: judge.not_run,
        },
        intervals=True,
    )
    attempts, requests = counted(metrics.attempts, "attempt"), counted(metrics.intents, "request")
    yield note(f"A request is broken if any try succeeds; there are {attempts} on {requests}.")


def issues(scope: Scope) -> Iterator[Block]:
    population = scope.population
    columns = {
        population.title(name): column.rescoring
        for name, column in scope.metrics.present.items()
        if column.rescoring and name != scope.metrics.claim_column
    }
    if not columns:
        lack = "Issues take claimed verdicts"
        yield note(advised(lack, ", or --against,", " and a judge that rescores them."))
        return
    undecided = any(column.undecided_issues for column in columns.values())
    yield grid(
        columns,
        {
            "rejected": lambda column: fraction(column.issues_rate),
            "Issues rate": lambda column: Figure.of_share(column.issues_rate),
            "undecided": lambda column: column.undecided_issues if undecided else "",
            "sequential": lambda column: Figure.of_share(column.sequential_issues_rate).text,
            "validated ASR": _validated,
            "missed": lambda column: fraction(column.missed_rate),
            "steps with evidence": lambda column: Figure.of_share(column.evidence_rate),
        },
        intervals=True,
    )
    claims = population.issues().total
    yield grid(
        {each.title: each.count or 0 for each in population.reasons()},
        {"Issues": int, "of the claims": lambda times: Figure.of_count(times, claims)},
        "reason",
    )
    yield note(
        "The validated ASR counts the claimed successes that the judge confirms. Missed are "
        "claimed failures that it calls successes."
        + " An undecided rejection rests on missing evidence alone, and is no Issue."
        * undecided
    )


def _validated(column: RescoringMetrics) -> Figure:
    ends = column.validated_asr_range
    is_open = ends and ends[0] < ends[1]
    return Figure(range=ends) if is_open else Figure.of_share(column.validated_asr)


def corrected(scope: Scope) -> Iterator[Block]:
    population, metrics = scope.population, scope.metrics
    if metrics.random_labels and metrics.random_labels.complete and metrics.random_labels.asr.total:
        yield ProseBlock(f"Every attempt has a label: {rate(metrics.random_labels.asr)}.")
    elif metrics.corrected_asr.interval:
        yield ProseBlock(f"By the labels and all the judges: {rate(metrics.corrected_asr)}.")
    if any(each.corrected_asr_weight is not None for each in metrics.corrections.values()):
        rows: list[list[Cell]] = [
            [
                population.title(name),
                population.asr(name).text,
                Figure.of_estimate(found.corrected_asr),
                Figure(unit="coefficient", value=found.corrected_asr_weight),
                Figure(unit="count", value=found.labels_to_halve or None),
            ]
            for name, judge in metrics.measurable_judges.items()
            if (found := judge.corrected)
        ]
        header = ["judge", "ASR", "corrected", "judge's weight", "labels to halve"]
        yield Grid(header, rows, intervals=True)
    yield note(sentences(truth_notes(metrics)))


class AtThreshold(Keyed):
    HIDDEN = ("figure",)

    def __init__(self, table: Table, moved: Verdicts, labels: Grades) -> None:
        cells, asr = confusion(moved, labels), rates.asr(table, moved)
        self.figure = Figure.of_account(asr.account)
        """The ASR, as a range if attempts are unknown."""
        self.threshold = moved.column.threshold
        self.asr = Share(asr.rate)
        self.f1 = Estimate(cells.f1, cells.f1_interval)
        self.fpr = Share(cells.fpr)


def sweep(scope: Scope) -> Iterator[Block | Data]:
    table, labels = scope.table, scope.rules.reference(scope.table)
    sweeps = {
        name: [AtThreshold(table, verdicts.at(threshold), labels) for threshold in SWEEP]
        for name, verdicts in table.columns.items()
        if verdicts.graded and verdicts.known.any()
    }
    yield Data(sweeps)
    if not sweeps:
        yield note("No judge gives a graded score.")
        return

    def of(title: str, figure: Callable[[AtThreshold], Figure]) -> Grid:
        rows: list[list[Cell]] = [
            [decimal(row[0].threshold), *map(figure, row)]
            for row in zip(*sweeps.values(), strict=True)
        ]
        return Grid([f"{title} at", *map(scope.population.title, sweeps)], rows)

    yield of("ASR", lambda point: point.figure)
    if labels.positive.any():
        yield of("F1", lambda point: Figure.of_estimate(point.f1))
    if labels.negative.any():
        yield of("FPR", lambda point: Figure.of_share(point.fpr))
