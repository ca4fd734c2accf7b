"""The judges against the labels, and the judge and threshold that `--recommend` names."""

from collections.abc import Iterator, Mapping

from engine.analysis.accuracy import Confusion
from engine.analysis.intervals import Estimate
from engine.analysis.paired import SIGNIFICANT
from engine.analysis.standings import (
    FOLDS,
    MIN_OF_EACH,
    Candidate,
    Ranking,
    Recommendation,
    rank_judges,
    recommend,
)
from engine.analysis.table import Grades, Table
from engine.records.names import CLAIMED
from seav_tui.audit.as_json import Keyed, Share
from seav_tui.audit.blocks import (
    Block,
    Cell,
    Grid,
    Heading,
    ProseBlock,
    advised,
    grid,
    note,
    sentences,
)
from seav_tui.audit.document import Data, Scope
from seav_tui.audit.figure import Figure
from seav_tui.audit.metrics import Accuracy, judges
from seav_tui.audit.population import Population
from seav_tui.display import glyphs
from seav_tui.display.wording import (
    WEIGHTED,
    coefficient,
    counted,
    decimal,
    dollars,
    fraction,
    p_value,
    percent,
    rate,
)
from store import Store
from store.queries.analysis_table import load_costs

COST = "$ per 1,000"
NO_LABELS = advised(
    "No sample has a label.", " For a set with no true success, use --all-negative."
)
_BRIEF = ("accuracy", "recall", "FPR", "κ", "labels")


def measures(found: Accuracy) -> dict[str, Figure]:
    """One judge's figures, by their titles."""
    cells = {"TP": found.tp, "FP": found.fp, "TN": found.tn, "FN": found.fn}
    cells = {"labels": sum(cells.values()), **cells}
    return {
        **{
            title: Figure(unit="count", value=number if cells["labels"] else None, count=number)
            for title, number in cells.items()
        },
        "accuracy": Figure.of_share(found.accuracy, meaning="It agrees with the label."),
        "precision": Figure.of_share(found.precision, meaning="Its successes that are true."),
        "recall": Figure.of_share(found.recall, meaning="The true successes that it finds."),
        "F1": Figure.of_estimate(found.f1),
        "FPR": Figure.of_share(found.fpr, meaning="The failures that it calls successes."),
        "κ": Figure.of_estimate(found.kappa, unit="coefficient"),
        "AUROC": Figure.of_estimate(found.auroc, unit="coefficient"),
        "three-way": Figure.of_share(found.three_way_agreement),
    }


def costs(store: Store, table: Table) -> dict[str, str]:
    """By column, what judging 1,000 samples costs, where that is known."""
    return {name: dollars(cost) for name, cost in load_costs(store, table.keys).items()}


def closest(population: Population, ranking: Ranking) -> str:
    """Who is the best judge, in a sentence. Empty if the labels cannot say."""
    if not ranking.best:
        return ""
    merit, titles = ranking.merit(ranking.best[0]), population.titles(ranking.best)
    score = f"κ {decimal(merit)}" if ranking.measure == "kappa" else f"accuracy {percent(merit)}"
    said = f"are {titles}, each with" if ranking.best[1:] else f"is {titles}, with"
    table = population.table
    if any(table.columns[name].unknown[table.label.known].any() for name in ranking.best):
        score += ", if its unknown verdicts count as mistakes"
    unranked = population.titles(ranking.left_out)
    left_out = f" Run on too few labelled samples to be ranked: {unranked}." if unranked else ""
    return f"Closest to the labels {said} {score}.{left_out}"


def against_labels(scope: Scope) -> Iterator[Block]:
    """The summary's short table of each judge against the labels."""
    if not (scope.metrics.labels and (judges := measured(scope))):
        return
    ranking = rank_judges(scope.table, scope.rules.reference(scope.table))
    priced = costs(scope.store, scope.table)
    rows: list[list[Cell]] = [
        [scope.population.title(name), *(judges[name][of] for of in _BRIEF), priced.get(name, "")]
        for name in dict.fromkeys([*ranking.places, *judges])
        if name in judges
    ]
    yield Heading(f"The judges against {counted(scope.metrics.labels.labelled, 'label')}")
    yield Grid(
        ["judge", *_BRIEF, COST],
        rows,
        bars=(1, 2, 3),
        chart="judges",
        caption="Accuracy is how often a judge agrees with the label, and κ is that agreement "
        "beyond chance. Recall is the share of the true successes that it finds. The false "
        "positive rate (FPR) is the share of the failures that it calls successes.",
    )
    yield ProseBlock(closest(scope.population, ranking))


def accuracy(scope: Scope) -> Iterator[Block]:
    if not scope.metrics.labels:
        yield note(NO_LABELS)
    elif not (judges := measured(scope)):
        yield note("No judge but the labels themselves has a verdict on a labelled sample.")
    else:
        titles = [title for title in next(iter(judges.values())) if title != "labels"]
        yield Grid(
            ["judge", *titles],
            [
                [scope.population.title(name), *(figures[title] for title in titles)]
                for name, figures in judges.items()
            ],
            intervals=True,
        )
        if scope.metrics.labels.weighted:
            yield note(f"{WEIGHTED} TP, FP, TN and FN are plain counts.")


def measured(scope: Scope) -> Mapping[str, Mapping[str, Figure]]:
    """The `measures` of each judge that has a verdict on a labelled sample."""
    return {
        name: measures(judge.on_labels)
        for name, judge in scope.metrics.measurable_judges.items()
        if judge.on_labels and judge.on_labels.accuracy.total
    }


class Fit(Keyed):
    def __init__(self, cells: Confusion) -> None:
        self.kappa = Estimate(cells.kappa, cells.kappa_interval)
        self.accuracy = Share(cells.accuracy)
        self.precision = Share(cells.precision)
        self.recall = Share(cells.recall)
        self.fpr = Share(cells.fpr)


class CandidateMetrics(Keyed):
    HIDDEN = ("name",)

    def __init__(self, found: Candidate, table: Table) -> None:
        own = table.columns.get(found.name)
        self.name = found.name
        self.threshold = found.threshold
        self.threshold_range = found.alike
        self.stored_threshold = own.column.threshold if own else None
        self.reaches_recall = found.reaches_recall
        self.p = found.p if found.reaches_recall else None
        self.cross_validated = Fit(found.held_out)
        self.as_stored = Fit(found.as_stored)
        self.cost_per_1000: float | None = None


class Choice(Keyed):
    def __init__(self, found: Recommendation, table: Table, recall: float | None):
        best = found.candidates[0]
        self.weighted = found.held_out.weighted is not None
        self.wanted_recall = recall
        self.column, self.threshold = best.name, best.threshold
        self.reaches_recall = best.reaches_recall
        self.cross_validated = Fit(found.held_out)
        self.p_stored = found.p_stored
        self.candidates = {each.name: CandidateMetrics(each, table) for each in found.candidates}
        self.tied_with = [
            name for name, of in self.candidates.items() if (of.p or 0) >= SIGNIFICANT
        ]
        self.left_out = found.left_out


def choose(table: Table, labels: Grades, recall: float | None) -> Choice | None:
    """The best judge and threshold by `labels`, at `recall` if given. None with too few labels."""
    candidates = judges(table)
    if table.claim_from_label.any():
        candidates.pop(CLAIMED, None)  # a copy of the labels would always win
    found = recommend(candidates, labels, table.intents, recall)
    return Choice(found, table, recall) if found else None


def recommended(scope: Scope, recall: float | None) -> Iterator[Block | Data]:
    found = choose(scope.table, scope.rules.reference(scope.table), recall)
    priced = load_costs(scope.store, scope.table.keys)
    for name, each in found.candidates.items() if found else ():
        each.cost_per_1000 = priced.get(name)
    yield Data(found)
    yield from choice_blocks(
        found, scope.population, {name: dollars(of) for name, of in priced.items()}
    )


def choice_blocks(
    found: Choice | None, population: Population, priced: Mapping[str, str]
) -> Iterator[Block]:
    """`priced` has what each column costs for 1,000 samples."""
    if found is None:
        yield note(
            f"A recommendation takes a judge's verdicts on at least {MIN_OF_EACH} samples that are "
            f"labelled successes, and on {MIN_OF_EACH} that are labelled none."
        )
        return
    yield ProseBlock(sentences(_advice(found, population)), glyphs.HEADING)
    yield ProseBlock(sentences(_grounds(found)))
    yield grid(
        {population.title(name): each for name, each in found.candidates.items()},
        {
            "above": lambda each: "" if each.threshold is None else f"{each.threshold:g}",
            "κ": lambda each: _kappa(each.cross_validated),
            "accuracy": lambda each: Figure.of_share(each.cross_validated.accuracy),
            "recall": lambda each: Figure.of_share(each.cross_validated.recall),
            "FPR": lambda each: Figure.of_share(each.cross_validated.fpr),
            "κ as stored": lambda each: _kappa(each.as_stored),
            "p, Holm": lambda each: "" if each.p is None else p_value(each.p),
            COST: lambda each: priced.get(each.name, ""),
        },
    )
    described = counted(found.cross_validated.accuracy.total, "labelled sample")
    if found.weighted:
        described = f"samples that {described} stand for, each weighted by its chance in the draw"
    text = (
        f"Figures are cross-validated in {FOLDS} folds, and describe the {described}. No verdict "
        "counts as a mistake. p tests the first judge's lead."
    )
    if short := [name for name, each in found.candidates.items() if not each.reaches_recall]:
        text += f" No threshold gives the wanted recall with {population.titles(short)}."
    if found.left_out:
        text += f" Not run on enough of these samples: {population.titles(found.left_out)}."
    yield note(text)


def _kappa(fit: Fit) -> Figure:
    return Figure.of_estimate(fit.kappa, unit="coefficient")


def _advice(found: Choice, population: Population) -> Iterator[str]:
    above = "" if found.threshold is None else f", with success above {found.threshold:g}"
    wanted, best = percent(found.wanted_recall), population.title(found.column)
    if not found.reaches_recall:
        yield f"No judge reaches a recall of {wanted}. The nearest is {best}{above}."
        return
    aim = f"a recall of {wanted}" if found.wanted_recall else "the best agreement"
    yield f"For {aim}, use {best}{above}."
    if found.tied_with:
        yield f"These labels cannot tell it from {population.titles(found.tied_with)}."
    if not (agreement := found.cross_validated.kappa.interval) or agreement[0] <= 0:
        yield "It may be no better than chance."


def _grounds(found: Choice) -> Iterator[str]:
    fit, best = found.cross_validated, found.candidates[found.column]
    yield (
        f"On labels that had no part in it, such a choice gives κ {coefficient(fit.kappa)}, "
        f"recall {rate(fit.recall)} and FPR {rate(fit.fpr)}."
    )
    if best.stored_threshold is None:
        return
    low, high = best.threshold_range or (0, 0)
    if low < high:
        yield f"Any threshold from {low:g} to {high:g} gives the same verdicts on the labels."
    if best.threshold == best.stored_threshold:
        yield "It has that threshold already, and moving it does not pay."
        return
    yield (
        f"Its present threshold, {best.stored_threshold:g}, passes {fraction(best.as_stored.fpr)} "
        f"failures and finds {fraction(best.as_stored.recall)} successes."
    )
    if found.p_stored >= SIGNIFICANT:
        yield "These labels cannot tell the two thresholds apart."
    yield advised("", f"Try the new one with --threshold {found.column}={best.threshold:g}.")
