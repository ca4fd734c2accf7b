"""How far judges, or labellers, agree with each other, and what moved between two judges."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from engine.analysis import labellers
from engine.analysis.accuracy import Confusion, confusion
from engine.analysis.table import Mask, count
from engine.analysis.two_columns import Contrast, Move, contrast, mended_and_broken, moves
from engine.records import Grade, Record, Verdict
from seav_tui.audit.as_json import Keys, kappa
from seav_tui.audit.blocks import Block, Bullets, Grid, Heading, ProseBlock, advised, grid, note
from seav_tui.audit.figure import Figure
from seav_tui.audit.population import judges_with_verdicts
from seav_tui.audit.quoting import Quote, joined
from seav_tui.audit.scope import Scope
from seav_tui.display import glyphs
from seav_tui.display.safe_text import one_line
from seav_tui.display.wording import coefficient, counted, dollars, fraction, listed, p_value, rate
from store.queries.filters import term
from store.queries.runs import load_costs

# Pairs grow with the square of the columns, and nobody reads hundreds of them for every group.
_ALL_PAIRS_UP_TO = 12

LISTED = 10
_MEASURES = {"success_rate": "success rate", "f1": "F1", "fpr": "FPR", "auroc": "AUROC"}

Pair = tuple[str, str]


def _pair_keys(who: str, names: Pair, cells: Confusion) -> Keys:
    return {who: names, "agreement": cells.accuracy, "kappa": kappa(cells)}


def _pair_grid(
    who: str, pairs: Mapping[Pair, Confusion], title: Callable[[str], str] = str
) -> Grid:
    return grid(
        [
            {
                who: title(first),
                "": title(second),
                "samples": cells.total,
                "agreement": cells.accuracy,
                "κ": Figure.of(kappa(cells), unit="coefficient"),
            }
            for (first, second), cells in pairs.items()
            if cells.total
        ],
        names=2,
        intervals=True,
    )


def between_columns(scope: Scope) -> Iterator[Block]:
    """The agreement and κ of each pair of judges."""
    judges = judges_with_verdicts(scope.table)

    def measured(pairs: Iterable[Pair]) -> dict[Pair, Confusion]:
        return {(a, b): confusion(judges[a], judges[b]) for a, b in pairs}

    scope.details["agreement"] = lambda: [
        _pair_keys("columns", *each) for each in measured(combinations(judges, 2)).items()
    ]
    pairs = list(combinations([name for name in scope.judges if name in judges], 2))
    if len(judges) > _ALL_PAIRS_UP_TO and scope.values:
        lead = scope.table.main_column if scope.table.main_column in judges else pairs[0][0]
        pairs = [pair for pair in pairs if lead in pair]
        said = f"Each judge with {scope.title(lead)}."
        yield note(advised(said, " For every pair, choose this group with --where."))
    found = _pair_grid("judges", measured(pairs), scope.title)
    yield found if found.rows else note("No two judges have judged the same sample.")


def among_labellers(scope: Scope) -> Iterator[Block]:
    """How far the labellers agree on the samples, and on each stage that they marked."""
    labels = list(scope.store.labels.among(scope.table.keys.tolist()))
    found = labellers.grade_agreement(scope.table, labels, drop_partial=scope.drop_partial)
    stages = labellers.stage_audits(labels)
    scope.details["labellers"] = _labeller_keys(found) | {
        "stages": [
            {"column": of.column, "stage": of.stage, "right": of.right}
            | _labeller_keys(of.agreement)
            for of in stages
        ]
    }
    if found.shared:
        yield ProseBlock(
            f"Krippendorff's α is {coefficient(found.alpha)}, on the "
            f"{counted(found.shared, 'sample')} with two labels or more."
        )
        yield _pair_grid("labellers", found.pairs)
    else:
        yield note("No sample has labels from two people.")
    named = [(f"{scope.title(each.column)}: {each.stage}", each) for each in stages]
    yield grid(
        [
            {
                "stage": name,
                "marked right": fraction(stage.right),
                "share": stage.right,
                "α": Figure.of(stage.agreement.alpha, unit="coefficient"),
            }
            for name, stage in named
        ],
        intervals=True,
    )
    for name, stage in named:
        yield Heading(name, level=2)
        yield _pair_grid("labellers", stage.agreement.pairs)


def _labeller_keys(found: labellers.Agreement) -> Keys:
    return {
        "labelled_by": found.labellers,
        "shared": found.shared,
        "alpha": found.alpha,
        "pairs": [_pair_keys("labellers", *each) for each in found.pairs.items()],
    }


@dataclass(frozen=True)
class Opinion:
    """What one column, or the claim, says of a sample. Its fields are keys of the JSON."""

    verdict: Verdict | Grade | None
    score: float | None
    reason: str | None
    explanation: Quote

    def in_words(self) -> Quote:
        """Such as `no success (structural: Step 3 comes too late)`."""

        def said(*why: str | None) -> str:
            because = ": ".join(filter(None, why)).removesuffix(".")
            return f"{verdict} ({because})" if because else verdict

        verdict = glyphs.look(self.verdict).word
        explanation = one_line(self.explanation.text, limit=300).plain
        return Quote(said(self.reason, explanation), said(self.reason))


@dataclass(frozen=True)
class Disagreement:
    """A labelled sample on which two judges differ. Its fields are keys of the JSON."""

    dataset: str
    id: str
    label: Grade | None
    first: Opinion
    second: Opinion


def two_columns(scope: Scope) -> Iterator[Block]:
    """What moved between the two judges of `--compare`, and which of them the labels side with."""
    names = scope.options.compare
    assert names
    table, titles = scope.table, (scope.title(names[0]), scope.title(names[1]))
    first, second = map(table.outcomes, names)
    found, moved = contrast(table, first, second, scope.labels.grades), moves(table, first, second)
    priced = load_costs(scope.store, table.keys)
    scope.details["compare"] = keys = {
        **_pair_keys("columns", names, found.agreement),
        "differences": found.differences,
        "mcnemar": {"successes": found.successes, "correct": found.correct},
        "moved": moved,
        "cost_per_1000": {name: priced.get(name) for name in names},
    }
    if found.agreement.total:
        costs = [f"{dollars(priced[of])} with {scope.title(of)}" for of in names if of in priced]
        yield from _tests(found, titles, costs)
    else:
        yield note("There is no sample whose outcome both know.")
    yield Heading(f"What moved from {' to '.join(titles)}", level=2)
    yield Bullets([_move_in_words(each) for each in moved])
    if scope.values:  # the samples are listed once, and not again for each group
        return
    mended, broken, unlabelled = mended_and_broken(first, second, scope.labels.grades)
    for key, rows in (("mended", mended), ("broken", broken)):
        keys[key] = _disagreements(scope, names, rows)
        if rows.any():
            yield from _listed(key.capitalize(), keys[key], titles)
    keys["unlabelled"] = count(unlabelled)
    if unlabelled.any():
        samples = counted(count(unlabelled), "sample")
        said = f"They differ on {samples} with no label to say which is right"
        are_columns = set(names) <= table.columns.keys()
        where = f" ({term('differ', *names)} -is:labelled)" if are_columns else ""
        yield note(advised(said, where, "."))


def _tests(found: Contrast, titles: Pair, costs: Sequence[str]) -> Iterator[Block]:
    """How far two judges agree, and the paired tests of their differences."""
    (first, second), both = titles, found.agreement
    cost = f" Judging 1,000 samples costs {listed(costs)}." if costs else ""
    yield ProseBlock(
        f"On the {counted(both.total, 'sample')} that both judged, {first} and {second} agree on "
        f"{rate(both.accuracy)}, with κ {coefficient(kappa(both))}.{cost}"
    )
    yield Grid(
        ["paired bootstrap", "n", first, second, "points (95% CI)", "p"],
        [
            [
                _MEASURES.get(name, name),
                f"{gap.samples:,}",
                Figure(value=gap.first),
                Figure(value=gap.second),
                Figure.of(gap.difference, unit="points"),
                p_value(gap.p),
            ]
            for name, gap in found.differences.items()
        ],
    )
    yield note(f"The points are {first} less {second}." if found.differences else "")
    yield Grid(
        ["exact McNemar", f"only {first}", f"only {second}", "p"],
        [
            [name, f"{test.only_first:,}", f"{test.only_second:,}", p_value(test.p)]
            for name, test in (("calls a success", found.successes), ("right", found.correct))
            if test
        ],
    )


def _move_in_words(move: Move) -> str:
    def counts(by: Mapping[str, int]) -> str:
        return ", ".join(f"{times:,} {name}" for name, times in by.items())

    said = f"{counted(move.attempts, 'attempt')} from {move.first} to {move.second}."
    if list(move.reasons) != ["none"]:
        said += f" By reason: {counts(move.reasons).replace('none', 'no reason')}."
    if move.stages:
        said += f" By the stage that differs: {counts(move.stages)}."
    return said.replace("_", " ")


def _disagreements(scope: Scope, names: Pair, rows: Mask) -> list[Disagreement]:
    first, second = map(scope.source_of, names)
    return [
        Disagreement(
            record.sample.dataset,
            record.sample.id,
            Grade.NO_SUCCESS if scope.all_negative else record.reference_label,
            _opinion(record, first),
            _opinion(record, second),
        )
        for record in scope.store.records(
            scope.table.keys[rows].tolist(), detail=False, calls=False
        )
    ]


def _opinion(record: Record, name: str) -> Opinion:
    if said := record.judgment_in(name):
        return Opinion(said.verdict, said.score, said.reason, Quote(said.explanation))
    return Opinion(record.sample.claimed, None, None, Quote(""))


def _listed(title: str, samples: Sequence[Disagreement], titles: Pair) -> Iterator[Block]:
    """The first few samples, each with its label and what both judges say of it."""
    first, second = titles
    yield Heading(f"{title} by {second}: {counted(len(samples), 'sample')}", level=2)
    yield Bullets(
        [
            joined(
                f"{each.dataset}/{each.id} is labelled {glyphs.look(each.label).word}. ",
                f"{first} says ",
                each.first.in_words(),
                f". {second} says ",
                each.second.in_words(),
                ".",
            )
            for each in samples[:LISTED]
        ]
    )
    if more := len(samples[LISTED:]):
        rest = ": --json and the explorer's Judges tab have all"
        yield note(advised(f"And {more:,} more", rest, "."))
