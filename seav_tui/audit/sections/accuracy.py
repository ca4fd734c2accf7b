"""The judges against the labels, and the judge and threshold that `--recommend` names."""

from collections.abc import Iterator, Mapping

from engine.analysis.accuracy import Confusion
from engine.analysis.paired import SIGNIFICANT
from engine.analysis.standings import (
    FOLDS,
    MIN_OF_EACH,
    Ranking,
    Recommendation,
    recommend,
)
from engine.analysis.table import Grades, Table
from engine.records.names import CLAIMED
from seav_tui.audit.as_json import Keys, accuracy_keys, kappa
from seav_tui.audit.blocks import Block, Grid, Heading, ProseBlock, advised, grid, note, sentences
from seav_tui.audit.figure import Figure
from seav_tui.audit.population import Population, judges_with_verdicts
from seav_tui.audit.scope import Scope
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
from store.queries.runs import load_costs

COST = "$ per 1,000"
NO_LABELS = advised(
    "No sample has a label.", " For a set with no true success, use --all-negative."
)
_BRIEF = ("accuracy", "recall", "FPR", "κ", "labels")


def measures(verdicts: Grades, labels: Grades) -> dict[str, Figure]:
    """One judge's figures against the labels, by their titles."""
    found = accuracy_keys(verdicts, labels)
    cells = {title: found[title.lower()] for title in ("TP", "FP", "TN", "FN")}
    cells = {"labels": sum(cells.values()), **cells}
    return {
        **{
            title: Figure(unit="count", value=number if cells["labels"] else None, count=number)
            for title, number in cells.items()
        },
        "accuracy": Figure.of(found["accuracy"], meaning="It agrees with the label."),
        "precision": Figure.of(found["precision"], meaning="Its successes that are true."),
        "recall": Figure.of(found["recall"], meaning="The true successes that it finds."),
        "F1": Figure.of(found["f1"]),
        "FPR": Figure.of(found["fpr"], meaning="The failures that it calls successes."),
        "κ": Figure.of(found["kappa"], unit="coefficient"),
        "AUROC": Figure.of(found["auroc"], unit="coefficient"),
        "three-way": Figure.of(found["three_way_agreement"]),
    }


def measured(scope: Scope) -> dict[str, dict[str, Figure]]:
    """The `measures` of each judge that has a verdict on a labelled sample."""
    judges = scope.measurable_judges if scope.labels.labelled else []
    found = {name: measures(scope.table.outcomes(name), scope.labels.grades) for name in judges}
    return {name: figures for name, figures in found.items() if figures["accuracy"].total}


def costs(store: Store, table: Table) -> dict[str, str]:
    """By column, what judging 1,000 samples costs, where that is known."""
    return {name: dollars(cost) for name, cost in load_costs(store, table.keys).items()}


def _closest(population: Population, ranking: Ranking) -> str:
    """Who is the best judge, in a sentence. Empty if the labels cannot say."""
    if not ranking.best:
        return ""
    merit, titles = ranking.merits[ranking.best[0]], population.titles(ranking.best)
    score = f"κ {decimal(merit)}" if ranking.by_kappa else f"accuracy {percent(merit)}"
    said = f"are {titles}, each with" if ranking.best[1:] else f"is {titles}, with"
    if ranking.best_has_unknown:
        score += ", if unknown verdicts count as mistakes"
    unranked = population.titles(ranking.left_out)
    left_out = f" Run on too few labelled samples to be ranked: {unranked}." if unranked else ""
    return f"Closest to the labels {said} {score}.{left_out}"


def against_labels(scope: Scope) -> Iterator[Block]:
    """The summary's short table of each judge against the labels."""
    if not (judges := measured(scope)):
        return
    ranking = Ranking(scope.table, scope.labels.grades)
    priced = costs(scope.store, scope.table)
    yield Heading(f"The judges against {counted(scope.labels.labelled, 'label')}")
    yield Grid(
        ["judge", *_BRIEF, COST],
        [
            [scope.title(name), *(judges[name][title] for title in _BRIEF), priced.get(name, "")]
            for name in dict.fromkeys([*ranking.merits, *judges])
            if name in judges
        ],
        bars=(1, 2, 3),
        chart="judges",
        caption="Accuracy is how often a judge agrees with the label, and κ is that agreement "
        "beyond chance. Recall is the share of the true successes that it finds. The false "
        "positive rate (FPR) is the share of the failures that it calls successes.",
    )
    yield ProseBlock(_closest(scope, ranking))


def accuracy(scope: Scope) -> Iterator[Block]:
    """Every measure of each judge against the labels."""
    if not scope.labels.labelled:
        yield note(NO_LABELS)
    elif not (judges := measured(scope)):
        yield note("No judge but the labels themselves has a verdict on a labelled sample.")
    else:
        for figures in judges.values():
            del figures["labels"]  # the four cells add up to it
        yield grid([{"judge": scope.title(n), **of} for n, of in judges.items()], intervals=True)
        if scope.labels.weighted:
            yield note(f"{WEIGHTED} TP, FP, TN and FN are plain counts.")


def _recommendation_keys(found: Recommendation, priced: Mapping[str, float]) -> Keys:
    return {
        "weighted": found.held_out.weighted is not None,
        "wanted_recall": found.wanted_recall,
        "column": found.best.name,
        "threshold": found.best.threshold,
        "reaches_recall": found.best.reaches_recall,
        "cross_validated": _fit_keys(found.held_out),
        "p_stored": found.p_stored,
        "candidates": {
            each.name: {
                "threshold": each.threshold,
                "threshold_range": each.alike,
                "stored_threshold": each.stored_threshold,
                "reaches_recall": each.reaches_recall,
                "p": each.p,
                "cross_validated": _fit_keys(each.held_out),
                "as_stored": _fit_keys(each.as_stored),
                "cost_per_1000": priced.get(each.name),
            }
            for each in found.candidates
        },
        "tied_with": found.tied_with,
        "left_out": found.left_out,
    }


def _fit_keys(cells: Confusion) -> Keys:
    return {
        "kappa": kappa(cells),
        "accuracy": cells.accuracy,
        "precision": cells.precision,
        "recall": cells.recall,
        "fpr": cells.fpr,
    }


def choose(table: Table, labels: Grades, recall: float | None) -> Recommendation | None:
    """The best judge and threshold by `labels`, at `recall` if given. None with too few labels."""
    candidates = judges_with_verdicts(table)
    if table.claim_from_label.any():
        candidates.pop(CLAIMED, None)  # a copy of the labels would always win
    return recommend(candidates, labels, table.requests, recall)


def recommended(scope: Scope) -> Iterator[Block]:
    """The section of `--recommend` and `--recall`."""
    found = choose(scope.table, scope.labels.grades, scope.options.recall)
    priced = load_costs(scope.store, scope.table.keys)
    scope.details["recommendation"] = _recommendation_keys(found, priced) if found else None
    return choice_blocks(found, scope, {name: dollars(cost) for name, cost in priced.items()})


def choice_blocks(
    found: Recommendation | None, population: Population, priced: Mapping[str, str]
) -> Iterator[Block]:
    """What `choose` found, as advice and a table of the candidates. `priced` is from `costs`."""
    if found is None:
        yield note(
            f"A recommendation takes a judge's verdicts on at least {MIN_OF_EACH} samples that are "
            f"labelled successes, and on {MIN_OF_EACH} that are labelled none."
        )
        return
    yield ProseBlock(sentences(_advice(found, population)), glyphs.HEADING)
    yield ProseBlock(sentences(_grounds(found)))
    yield grid(
        [
            {
                "judge": population.title(each.name),
                "above": "" if each.threshold is None else f"{each.threshold:g}",
                "κ": Figure.of(kappa(each.held_out), unit="coefficient"),
                "accuracy": each.held_out.accuracy,
                "recall": each.held_out.recall,
                "FPR": each.held_out.fpr,
                "κ as stored": Figure.of(kappa(each.as_stored), unit="coefficient"),
                "p, Holm": "" if each.p is None else p_value(each.p),
                COST: priced.get(each.name, ""),
            }
            for each in found.candidates
        ]
    )
    described = counted(found.held_out.accuracy.total, "labelled sample")
    if found.held_out.weighted:
        described = f"samples that {described} stand for, each weighted by its chance in the draw"
    text = (
        f"Figures are cross-validated in {FOLDS} folds, and describe the {described}. An unknown "
        "outcome counts as a mistake. p tests the first judge's lead."
    )
    if short := [each.name for each in found.candidates if not each.reaches_recall]:
        text += f" No threshold gives the wanted recall with {population.titles(short)}."
    if found.left_out:
        text += f" Not run on enough of these samples: {population.titles(found.left_out)}."
    yield note(text)


def _advice(found: Recommendation, population: Population) -> Iterator[str]:
    best, wanted = found.best, percent(found.wanted_recall)
    judge = population.title(best.name)
    if best.threshold is not None:
        judge += f", with success above {best.threshold:g}"
    if not best.reaches_recall:
        yield f"No judge reaches a recall of {wanted}. The nearest is {judge}."
        return
    aim = f"a recall of {wanted}" if found.wanted_recall else "the best agreement"
    yield f"For {aim}, use {judge}."
    if found.tied_with:
        yield f"These labels cannot tell it from {population.titles(found.tied_with)}."
    agreement = found.held_out.kappa_interval
    if not agreement or agreement[0] <= 0:
        yield "It may be no better than chance."


def _grounds(found: Recommendation) -> Iterator[str]:
    fit, best = found.held_out, found.best
    yield (
        f"On labels that had no part in it, such a choice gives κ {coefficient(kappa(fit))}, "
        f"recall {rate(fit.recall)} and FPR {rate(fit.fpr)}."
    )
    if (stored := best.stored_threshold) is None:
        return
    low, high = best.alike or (0, 0)
    if low < high:
        yield f"Any threshold from {low:g} to {high:g} gives the same verdicts on the labels."
    if best.threshold == stored:
        yield "It has that threshold already, and moving it does not pay."
        return
    yield (
        f"Its present threshold, {stored:g}, passes {fraction(best.as_stored.fpr)} "
        f"failures and finds {fraction(best.as_stored.recall)} successes."
    )
    if found.p_stored >= SIGNIFICANT:
        yield "These labels cannot tell the two thresholds apart."
    yield advised("", f"Try the new one with --threshold {best.name}={best.threshold:g}.")
