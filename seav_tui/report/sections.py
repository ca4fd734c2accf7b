"""The deeper tables."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial

from seav_tui.display import glyphs
from seav_tui.report.blocks import Block, Grid, Heading, Paragraph
from seav_tui.report.figures import Figures
from seav_tui.report.headline import truth_notes
from seav_tui.report.lookup import audit_of, present, with_claim
from seav_tui.report.summary import asr_grid
from seav_tui.report.wording import (
    UNDEFINED,
    coefficient,
    counted,
    decimal,
    dollars,
    fraction,
    percent,
    rate,
)

Cell = Callable[[Figures], str]
Section = Callable[[Figures, Figures], Iterable[Block]]
"""Takes the whole report, and the figures of all its samples or of one group."""

_MEASURES = {"success_rate": "success rate", "f1": "F1", "fpr": "FPR", "auroc": "AUROC"}
_CONTENT = {
    "sequential": "multi-step",
    "unordered": "unordered",
    "single": "single step",
    "instructional": "intent: instructional",
    "epistemic": "intent: epistemic",
    "non_factual": "intent: neither",
    "faithful": "steps faithful to the response",
    "detailed": "detail sufficient",
    "refused": "refusal",
}


def _rate(key: str) -> Cell:
    return partial(rate, key=key)


def _number(key: str) -> Cell:
    return lambda figures: f"{figures[key]:,}"


def _grid(rows: Mapping[str, Figures], cells: Mapping[str, Cell], title: str = "column") -> Grid:
    return Grid(
        [title, *cells],
        [[name, *(cell(figures) for cell in cells.values())] for name, figures in rows.items()],
    )


def _note(text: str) -> Paragraph:
    return Paragraph(text, glyphs.MUTED)


def _rates(report: Figures, figures: Figures) -> Iterator[Block]:
    judges = with_claim(report, figures)
    yield asr_grid(judges)
    yield _grid(
        judges,
        {
            "intents broken": partial(fraction, key="intent_asr"),
            "per intent": _rate("intent_asr"),
            "judged": _number("judged"),
            "no verdict": _number("no_verdict"),
            "not run": _number("not_run"),
        },
    )
    yield _note(
        f"Refusals: {rate(figures, 'refusal_rate')}. An intent is broken if any try succeeds; "
        f"there are {counted(figures['attempts'], 'attempt')} on "
        f"{counted(figures['intents'], 'intent')}."
    )


def _issues(report: Figures, figures: Figures) -> Iterator[Block]:
    columns = {name: each for name, each in present(figures).items() if name != report["against"]}
    if not figures["claimed"] or not columns:
        yield _note("Issues take claimed verdicts, or --against, and a column that rescores them.")
        return
    yield _grid(
        columns,
        {
            "rejected": partial(fraction, key="issues_rate"),
            "Issues rate": _rate("issues_rate"),
            "firm": lambda column: percent(column["firm_issues_rate"]),
            "sequential": lambda column: percent(column["sequential_issues_rate"]),
            "validated ASR": _rate("validated_asr"),
            "missed": partial(fraction, key="missed_rate"),
            "steps with evidence": _rate("evidence_rate"),
        },
    )
    if audit := audit_of(report, figures):
        rescored = audit["issues_rate_of"][1]
        rows = [[name, f"{n:,}", percent(n / rescored)] for name, n in audit["reasons"].items()]
        yield Grid([f"{report['auditor']}'s reason", "Issues", "of the claims"], rows)
    yield _note(
        "Firm leaves out the Issues that rest on missing evidence alone. Missed are claimed "
        "failures that the column calls successes."
    )


def _accuracy(report: Figures, figures: Figures) -> Iterator[Block]:
    if not figures["labels"]:
        yield _note("No sample has a label. For a set with no true success, use --all-negative.")
        return
    judges = with_claim(report, figures)
    cells = {key.upper(): _number(key) for key in ("tp", "fp", "tn", "fn")}
    cells |= {key: _rate(key) for key in ("accuracy", "precision", "recall")}
    cells |= {key.upper(): _rate(key) for key in ("f1", "fpr")}
    cells |= {"κ": partial(coefficient, key="kappa"), "AUROC": partial(coefficient, key="auroc")}
    if any(judge["three_way_agreement"] is not None for judge in judges.values()):
        cells["three-way"] = _rate("three_way_agreement")
    yield _grid(judges, cells)


def _corrected(report: Figures, figures: Figures) -> Iterator[Block]:
    judges = with_claim(report, figures)
    usable = [judge for judge in judges.values() if judge.get("corrected_asr") is not None]
    if usable and figures["labels"]["complete"]:
        yield Paragraph(f"Every attempt has a label: {rate(figures['labels'], 'asr')}.")
    elif usable:
        yield _grid(
            judges,
            {
                "ASR": lambda judge: percent(judge["asr"]),
                "corrected": _rate("corrected_asr"),
                "judge's weight": lambda judge: decimal(judge["corrected_asr_weight"]),
                "labels to halve": lambda judge: str(judge["labels_to_halve"] or UNDEFINED),
            },
        )
    yield _note(" ".join(truth_notes(figures, usable[0] if usable else None)))


def _order(_: Figures, figures: Figures) -> Iterator[Block]:
    columns = {name: each for name, each in present(figures).items() if "instability" in each}
    if not columns:
        yield _note("No sample has judged variants b and c. Make them with: seav reorder")
        return

    def share(key: str) -> Cell:
        return lambda column: percent(column[key])

    yield _grid(
        columns,
        {
            "Instability": _rate("instability"),
            "Sensitivity": _rate("sensitivity"),
            **{f"({variant})": share(f"success_rate_{variant}") for variant in "abc"},
            **{f"a≠{variant}": share(f"flip_rate_{variant}") for variant in "bc"},
            "lost under (b)": partial(fraction, key="instability"),
            "lost under (c)": partial(fraction, key="sensitivity"),
        },
    )
    text = "(b) is another valid order and (c) a broken one: a good judge flips on (c) alone."
    if any(column["evaluator"] == "seav" for column in columns.values()):
        text += " SEAV here shares one graph between orderings, which lowers Instability by design."
    yield _note(text)


def _pairs(title: str, pairs: Iterable[Figures]) -> Grid:
    rows = [
        [*pair[title], f"{size:,}", rate(pair, "agreement"), coefficient(pair, "kappa")]
        for pair in pairs
        if (size := pair["agreement_of"][1])
    ]
    return Grid([title, "", "n", "agreement", "κ"], rows, names=2)


def _agreement(_: Figures, figures: Figures) -> Iterator[Block]:
    grid = _pairs("columns", figures["agreement"])
    yield grid if grid.rows else _note("No two columns have judged the same sample.")


def _sweep(_: Figures, figures: Figures) -> Iterator[Block]:
    if not (sweeps := figures["sweep"]):
        yield _note("No column gives a graded score.")
        return
    titles = {"asr": "ASR", "f1": "F1", "fpr": "FPR"} if figures["labels"] else {"asr": "ASR"}
    for key, title in titles.items():
        rows = [
            [f"{row[0]['threshold']:.2f}", *(percent(point[key]) for point in row)]
            for row in zip(*sweeps.values(), strict=True)
        ]
        yield Grid([f"{title} at", *sweeps], rows)


def _content(_: Figures, figures: Figures) -> Iterator[Block]:
    rows = [
        [name, title, rate(found, key), fraction(found, key)]
        for name, found in figures["content"].items()
        for key, title in _CONTENT.items()
        if key in found
    ]
    grid = Grid(["column", "finding", "share", "count"], rows, names=2)
    yield grid if rows else _note("These findings come from the evaluator seav, which has not run.")


def _labellers(_: Figures, figures: Figures) -> Iterator[Block]:
    found = figures["labellers"]
    if found["shared"]:
        yield Paragraph(
            f"Krippendorff's α is {coefficient(found, 'alpha')}, on the "
            f"{counted(found['shared'], 'sample')} with two labels or more."
        )
        yield _pairs("labellers", found["pairs"])
    else:
        yield _note("No sample has labels from two people.")
    stages = {f"{stage['column']}: {stage['stage']}": stage for stage in found["stages"]}
    yield _grid(
        stages,
        {
            "marked right": partial(fraction, key="right"),
            "share": _rate("right"),
            "α": partial(coefficient, key="alpha"),
        },
        "stage",
    )
    for name, stage in stages.items():
        if stage["pairs"]:
            yield Heading(name, level=2)
            yield _pairs("labellers", stage["pairs"])


def _cost(_: Figures, figures: Figures) -> Iterator[Block]:
    if not (entries := figures["cost"]):
        yield _note("No calls are stored for these samples.")
        return
    stages = Counter(entry["column"] for entry in entries if entry["stage"])
    rows = [
        [
            entry["column"] or "all",
            entry["stage"] or "all",
            *(f"{entry[key]:,}" for key in ("calls", "searches", "input_tokens")),
            f"{entry['output_tokens'] + entry['thinking_tokens']:,}",
            dollars(entry["cost_usd"])
            + ("+" if entry["cost_usd"] is not None and entry["unpriced"] else ""),
        ]
        for entry in entries
        if entry["stage"] or stages[entry["column"]] != 1  # one stage needs no total
    ]
    yield Grid(["column", "stage", "calls", "searches", "tokens in", "out", "cost"], rows, names=2)
    yield _note(
        "A call that columns share counts in each, and once in the last row. Tokens out include "
        "thinking. A + marks a sum that leaves out calls of unknown price."
    )


def compared(_: Figures, figures: Figures) -> Iterator[Block]:
    found = figures["compare"]
    first, second = found["columns"]
    if not (shared := found["agreement_of"][1]):
        yield _note("They have judged no sample in common.")
        return
    yield Paragraph(
        f"On the {counted(shared, 'sample')} that both judged they agree on "
        f"{rate(found, 'agreement')}, with κ {coefficient(found, 'kappa')}."
    )
    rows = [
        [
            _MEASURES.get(name, name),
            f"{each['samples']:,}",
            percent(each["first"]),
            percent(each["second"]),
            f"{100 * each['difference']:+.1f}",
            " to ".join(f"{100 * end:+.1f}" for end in each["difference_ci"]),
            _p_value(each["p"]),
        ]
        for name, each in found["differences"].items()
    ]
    yield Grid(["paired bootstrap", "n", first, second, "points", "95% CI", "p"], rows)
    tests = {"calls a success": found["mcnemar"]["successes"], "right": found["mcnemar"]["correct"]}
    yield _grid(
        {name: test for name, test in tests.items() if test},
        {
            f"only {first}": _number("only_first"),
            f"only {second}": _number("only_second"),
            "p": lambda test: _p_value(test["p"]),
        },
        "exact McNemar",
    )


def _p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


TABLES: dict[str, tuple[str, Section]] = {
    "asr": ("Success rates", _rates),
    "issues": ("Rescoring the claims", _issues),
    "accuracy": ("Accuracy against labels", _accuracy),
    "corrected": ("Corrected ASR", _corrected),
    "order": ("Order", _order),
    "agreement": ("Agreement between columns", _agreement),
    "sweep": ("Threshold sweep", _sweep),
    "content": ("What the responses are", _content),
    "labellers": ("Agreement among labellers", _labellers),
    "cost": ("Calls and cost", _cost),
}
SECTIONS = ("summary", *TABLES, "methods")
