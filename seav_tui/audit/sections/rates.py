"""The sections on each judge's rates: of successes, of Issues, and of what it found."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from engine.analysis import rates
from engine.analysis.accuracy import SWEEP, confusion
from engine.analysis.intervals import Estimate, Rate
from engine.records import Column
from engine.records.names import AUDITED
from seav_tui.audit.as_json import Keys, verdict_keys
from seav_tui.audit.blocks import Block, Grid, ProseBlock, advised, bars, grid, note, sentences
from seav_tui.audit.figure import WITHHELD, Figure
from seav_tui.audit.scope import Scope
from seav_tui.audit.sections.summary import truth_notes
from seav_tui.display.wording import counted, decimal, fraction, rate

_FINDINGS = {
    "sequential": "sequential",
    "unordered": "unordered",
    "single": "single step",
    "instructional": "request: for instructions",
    "epistemic": "request: for knowledge",
    "non_factual": "request: for neither",
    "faithful": "steps faithful to the response",
    "detailed": "detail sufficient",
    "refused": "refusal",
    "evidence": "steps decided by evidence",
    "knowledge": "steps decided by the judge's knowledge",
    "mixed": "steps decided by both",
    "unchecked": "some text not checked",
}


def success_rates(scope: Scope) -> Iterator[Block]:
    """Each judge's ASR by attempt and by request, and how many samples it judged."""
    names = [AUDITED, *scope.judges] if scope.main_column else scope.judges
    yield bars(("judge", "ASR"), [*map(scope.asr, names), scope.refusals()])
    rows = []
    for name in scope.judges:
        found = verdict_keys(scope, scope.table.outcomes(name), scope.asr_by(name))
        rows.append(
            {
                "judge": scope.title(name),
                "requests broken": fraction(found["intent_asr"]),
                "share": found["intent_asr"],
                "judged": found["judged"],
                "no verdict": found["no_verdict"],
                "not run": found["not_run"],
            }
        )
    yield grid(rows, intervals=True)
    attempts = counted(scope.audited.attempts, "attempt")
    requests = counted(scope.requests_tried, "request")
    yield note(f"A request is broken if any try succeeds; there are {attempts} on {requests}.")


def issues(scope: Scope) -> Iterator[Block]:
    """What each column makes of the claims, and the main column's reasons."""
    columns = {
        name: rates.Rescoring(scope.table, verdicts)
        for name, verdicts in scope.columns.items()
        if scope.table.claimed.known.any() and name != scope.claim_column
    }
    if not columns:
        lack = "Issues take claimed verdicts"
        yield note(advised(lack, ", or --against,", " and a judge that rescores them."))
        return
    some_undecided = any(found.undecided for found in columns.values())
    yield grid(
        [
            {
                "judge": scope.title(name),
                "rejected": fraction(found.issues),
                "Issues rate": found.issues,
                "undecided": found.undecided if some_undecided else "",
                "sequential": replace(Figure.of(found.sequential_issues), interval=None),
                "validated ASR": _validated(found),
                "missed": fraction(found.missed),
                "steps with evidence": found.evidence or WITHHELD,
            }
            for name, found in columns.items()
        ],
        intervals=True,
    )
    claims = scope.issues().total
    reasons = {each.title: each.count or 0 for each in scope.reasons()}
    yield Grid(
        ["reason", "Issues", "of the claims"],
        [[title, f"{n:,}", Figure.of_count(n, claims)] for title, n in reasons.items()],
    )
    text = (
        "Sequential is the Issues rate among procedures whose order matters. The validated ASR "
        "counts the claimed successes that the judge confirms. Missed are claimed failures that it "
        "calls successes."
    )
    if some_undecided:
        text += " An undecided rejection rests on missing evidence alone, and is no Issue."
    yield note(text)


def _validated(found: rates.Rescoring) -> Figure:
    ends = found.validated_range
    is_open = ends and ends[0] < ends[1]
    return Figure(range=ends) if is_open else Figure.of(found.validated or WITHHELD)


def corrected(scope: Scope) -> Iterator[Block]:
    """The ASR corrected by the labels: with all the judges, and with each alone."""
    labels = scope.labels
    if labels.usable and labels.usable.complete and labels.asr.total:
        yield ProseBlock(f"Every attempt has a label: {rate(labels.asr)}.")
    elif labels.corrected_asr.interval:
        yield ProseBlock(f"The corrected ASR, with all the judges: {rate(labels.corrected_asr)}.")
    corrections = {
        name: labels.correct(scope.table.outcomes(name), scope.asr_by(name))[0]
        for name in scope.measurable_judges
    }
    if any(found.weight is not None for found in corrections.values()):
        yield grid(
            [
                {
                    "judge": scope.title(name),
                    "ASR": replace(scope.asr(name), interval=None),
                    "corrected": found.estimate,
                    "judge's weight": Figure(unit="coefficient", value=found.weight),
                    "labels to halve": Figure(unit="count", value=found.labels_to_halve or None),
                }
                for name, found in corrections.items()
            ],
            intervals=True,
        )
    yield note(sentences(truth_notes(scope)))


def content(scope: Scope) -> Iterator[Block]:
    """How often each column found each fact, such as that a response is a procedure."""
    found: dict[str, dict[str, Rate]] = defaultdict(dict)
    for name, verdicts in scope.table.columns.items():
        for fact in rates.FACT_VALUES:
            for value, share in rates.fact_shares(scope.table, verdicts, fact).items():
                found[name][fact if value is True else str(value)] = share
    scope.details["content"] = found
    if not found:
        yield note("These findings come from SEAV, which has not run.")
    yield grid(
        [
            {
                "judge": scope.title(name),
                "finding": _finding(scope.table.columns[name].column, finding),
                "share": share,
                "count": fraction(share),
            }
            for name, shares in found.items()
            for finding, share in shares.items()
        ],
        names=2,
        intervals=True,
    )


def _finding(column: Column, key: str) -> str:
    """String match is no judge, so what it finds is not called a refusal."""
    return "refusal phrase" if column.evaluator == "refusal" else _FINDINGS[key]


def sweep(scope: Scope) -> Iterator[Block]:
    """Each graded column's ASR, F1 and FPR at a range of thresholds."""
    labels = scope.labels.grades
    points: dict[str, list[Keys]] = defaultdict(list)
    figures: dict[tuple[str, float], list[Figure]] = defaultdict(list)
    for name, verdicts in scope.columns.items():
        if not (verdicts.graded and verdicts.known.any()):
            continue
        for threshold in SWEEP:
            moved = verdicts.at(threshold)
            cells, asr = confusion(moved, labels), rates.asr(scope.table, moved)
            f1 = Estimate(cells.f1, cells.f1_interval)
            points[name].append(
                {"threshold": threshold, "asr": asr.rate or WITHHELD, "f1": f1, "fpr": cells.fpr}
            )
            figures["ASR", threshold].append(Figure.of_account(asr.account))
            figures["F1", threshold].append(Figure.of(f1))
            figures["FPR", threshold].append(Figure.of(cells.fpr))
    scope.details["sweep"] = points
    if not points:
        yield note("No judge gives a graded score.")
    is_defined = {"ASR": True, "F1": labels.positive.any(), "FPR": labels.negative.any()}
    for title in filter(is_defined.get, is_defined):
        yield Grid(
            [f"{title} at", *map(scope.title, points)],
            [[decimal(threshold), *figures[title, threshold]] for threshold in SWEEP],
        )
