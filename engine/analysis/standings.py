"""Which judge, at which threshold, is closest to the labels, and whether the choice matters.

A threshold that is chosen on some labels flatters itself on them, and so does the best of several
columns. So every figure of a recommendation comes from labels that had no part in the choice.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from engine.analysis.accuracy import Confusion, cell_masks, confusion_of, kappa_terms, weights_of
from engine.analysis.intervals import SEED, Interval
from engine.analysis.paired import SIGNIFICANT, SWAPS, holm
from engine.analysis.table import Floats, Grades, Ints, Mask, Table, Verdicts, count
from engine.records.judgments import UNDECIDED_REASONS

# A column that was run on a smaller share of the labelled samples than this is not ranked.
_MIN_COVERAGE = 0.9

FOLDS = 10
MIN_OF_EACH = 5
"""How many labelled successes, and how many labelled failures, a recommendation takes."""
_THRESHOLDS = np.arange(1001) / 1000
# Sets of folds: all of them, and for each fold all the others.
_ALL, _ALL_BUT_ONE = np.ones(FOLDS, dtype=bool), ~np.eye(FOLDS, dtype=bool)


class Ranking:
    """A table's columns, at their present thresholds, by their agreement with the labels."""

    def __init__(self, table: Table, labels: Grades) -> None:
        present = {name: each for name, each in table.columns.items() if not each.absent.all()}
        names, rows = _comparable(present, labels)
        self.left_out = [name for name in present if name not in names]
        """The columns that were run on too few of the labelled samples."""
        self.by_kappa = 0 < count(labels.positive & rows) < count(rows)
        """If the labels are all alike, κ is 0 for every judge that errs, so accuracy is used."""
        merits = {}
        for name in names:
            cells = confusion_of(_as_scored(present[name], labels), rows, labels)
            merits[name] = round((cells.kappa if self.by_kappa else cells.accuracy.value) or 0, 12)
        self.merits = dict(sorted(merits.items(), key=lambda each: -each[1]))
        """Each column's κ or accuracy on the same samples, the highest first."""
        most = max(merits.values()) if len(names) > 1 else 0
        self.best = [name for name in names if merits[name] == most > 0]
        """Those that share first place. Empty if there is no rival, or none beats chance."""
        self.best_has_unknown = any((rows & ~present[name].known).any() for name in self.best)
        """Whether the merit of one of the best counts an unknown outcome as a mistake."""


def _comparable(judges: Mapping[str, Grades], labels: Grades) -> tuple[list[str], Mask]:
    """The judges that can be set side by side, and the labelled rows that all were run on."""
    usable = labels.known & (weights_of(labels) > 0)
    run = {name: usable & ~verdicts.absent for name, verdicts in judges.items()}
    most = max(map(count, run.values()), default=0)
    names = [name for name in judges if count(run[name]) >= _MIN_COVERAGE * most > 0]
    return names, np.logical_and.reduce([usable, *(run[name] for name in names)])


def _as_scored(verdicts: Grades, labels: Grades) -> Mask:
    """Where a judge counts as saying success. An unknown outcome counts as a mistake, so that a
    judge gains nothing by failing on the hard samples."""
    return np.where(verdicts.known, verdicts.positive, ~labels.positive)


@dataclass(frozen=True, slots=True)
class Reversal:
    """Two values of a field, such as two models, that two judges rank in opposite orders.

    `higher` has the higher ASR by the first judge, and the lower by the second.
    """

    higher: str
    lower: str
    judges: Sequence[str]
    rates: Sequence[Sequence[float]]
    """For each of the two judges, the ASR of `higher` and of `lower`."""
    pairs: int
    """How many pairs of values are reversed by some two judges."""


def reversal(table: Table, field: str, judges: Mapping[str, Grades]) -> Reversal | None:
    """The starkest reversal among the values of a field, if there is one.

    A judge counts only for the values on whose attempts it was run throughout.
    """
    values = table.fields[field].values
    if not judges or len(values) < 2:
        return None
    rates = np.array([_rates(table, field, verdicts) for verdicts in judges.values()])
    leads = np.nan_to_num(rates[:, :, None] - rates[:, None, :]).round(12)
    # How clearly one judge puts a value above another while a second puts it below.
    clarity = np.minimum(leads.max(axis=0), -leads.min(axis=0))
    if clarity.max() <= 0:
        return None
    higher, lower = divmod(int(clarity.argmax()), len(values))
    pair = [leads[:, higher, lower].argmax(), leads[:, higher, lower].argmin()]
    return Reversal(
        higher=str(values[higher]),
        lower=str(values[lower]),
        judges=[list(judges)[judge] for judge in pair],
        rates=rates[pair][:, [higher, lower]].tolist(),
        pairs=count(clarity > 0) // 2,
    )


def _rates(table: Table, field: str, verdicts: Grades) -> Floats:
    """The ASR of each value, or NaN."""
    groups = table.fields[field]
    successes, judged, gaps = (
        np.bincount(groups.codes[rows & table.attempts], minlength=len(groups.values))
        for rows in (verdicts.positive, verdicts.known, verdicts.absent | table.from_hits)
    )
    named = np.array([value is not None for value in groups.values])
    return np.where(named & (judged > 0) & (gaps == 0), successes / np.maximum(judged, 1), np.nan)


@dataclass(frozen=True, slots=True, kw_only=True)
class Candidate:
    """One judge at its best threshold, measured on labels that did not choose it."""

    name: str
    threshold: float | None
    """None for a column that says yes or no."""
    stored_threshold: float | None
    alike: Interval | None
    """The lowest and the highest threshold that give the same verdicts on these labels. None
    where no other threshold would do better than the stored one."""
    held_out: Confusion
    as_stored: Confusion
    reaches_recall: bool
    p: float | None
    """The p-value of the first candidate's lead over this one, by Holm. None for the first,
    and for one that does not reach the recall."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Recommendation:
    """The judge and threshold that fit the labels best, with their rivals."""

    candidates: list[Candidate]
    """The best first."""
    held_out: Confusion
    """By nested cross-validation, in which the judge too is chosen anew without each fold."""
    p_stored: float
    """The p-value of the best column's gain over its stored threshold."""
    left_out: list[str]
    wanted_recall: float | None

    @property
    def best(self) -> Candidate:
        return self.candidates[0]

    @property
    def tied_with(self) -> list[str]:
        """The candidates that the labels cannot tell from the best."""
        return [each.name for each in self.candidates if (each.p or 0) >= SIGNIFICANT]


def recommend(
    judges: Mapping[str, Grades], labels: Grades, requests: Ints, recall: float | None = None
) -> Recommendation | None:
    """Choose a judge and its threshold for the best κ or, given a `recall`, for the fewest false
    positives at that recall. `requests` numbers each row's request. None with too few labels."""
    names, rows = _comparable(judges, labels)
    labels = labels.take(rows)
    truth = labels.positive
    if not names or min(count(truth), count(~truth)) < MIN_OF_EACH:
        return None
    folds = _folds(requests[rows])
    tuned = {name: _Tuning(judges[name].take(rows), labels, folds, recall) for name in names}

    def ranked(among: Mask) -> list[str]:
        return sorted(names, key=lambda name: tuned[name].standing(among), reverse=True)

    nested = np.zeros_like(truth)
    for fold, others in enumerate(_ALL_BUT_ONE):
        nested |= tuned[ranked(others)[0]].verdicts(others) & (folds == fold)

    order = ranked(_ALL)
    best = tuned[order[0]]
    said = best.held_out_verdicts()
    leads = holm(
        [
            _permutation_p(said, tuned[name].held_out_verdicts(), labels, recall)
            for name in order[1:]
        ]
    )
    return Recommendation(
        candidates=[
            tuned[name].candidate(name, p) for name, p in zip(order, [None, *leads], strict=True)
        ],
        held_out=confusion_of(nested, labels.known, labels),
        p_stored=_permutation_p(said, best.stored_verdicts, labels, None),
        left_out=[name for name in judges if name not in names],
        wanted_recall=recall,
    )


def _folds(requests: Ints) -> Ints:
    """Tries of one request are alike, so they stay together, unless requests are too few."""
    kinds = np.unique(requests, return_inverse=True)[1]
    if kinds.max() + 1 < MIN_OF_EACH:
        kinds = np.arange(len(requests))
    return np.random.default_rng(SEED).permutation(int(kinds.max()) + 1)[kinds] % FOLDS


class _Tuning:
    """The choice of one judge's threshold. `among` is a mask of the folds that may choose."""

    def __init__(self, verdicts: Grades, labels: Grades, folds: Ints, recall: float | None) -> None:
        self._labels, self._folds, self._recall = labels, folds, recall
        truth, weights = labels.positive, weights_of(labels)
        self.stored_verdicts = _as_scored(verdicts, labels)
        self._stored = verdicts.column.threshold if isinstance(verdicts, Verdicts) else None
        size = 1 if self._stored is None else len(_THRESHOLDS)
        # How many of the thresholds, from the lowest up, call each row a success.
        self._passes = self.stored_verdicts * size
        if isinstance(verdicts, Verdicts) and verdicts.graded:
            # A failure that rests on unknown steps alone is a mistake at any threshold: it is
            # undecided at those above its score, and a false positive at those below.
            unsure = ~truth & verdicts.reasons.among([UNDECIDED_REASONS])
            scored = ~np.isnan(verdicts.scores) & ~unsure
            self._passes[scored] = np.searchsorted(_THRESHOLDS, verdicts.scores[scored])
        histogram = np.zeros((2, FOLDS, size + 1))
        np.add.at(histogram, (truth.astype(int), folds, self._passes), weights)
        cumulative = histogram.cumsum(axis=2)
        tn, fn = rejected = cumulative[:, :, :-1]
        fp, tp = cumulative[:, :, -1:] - rejected
        self._cells = np.stack([tp, fp, tn, fn], axis=-1)  # by fold, threshold and cell
        self._stored_cells = np.array(
            [_cells(self.stored_verdicts, truth, weights * (folds == n)) for n in range(FOLDS)]
        )

    def standing(self, among: Mask) -> tuple[float, ...]:
        """A key to rank judges by, the greater the better: first whether the recall is reached,
        then the merit, and last the stored threshold's κ."""
        cells = self._cells[among].sum(axis=0)
        if self._recall and not _reaches(cells, self._recall).any():
            return 0, cells[0, 0]  # the most true positives that it can find
        tuned, as_stored = self._merits(among)
        return 1, tuned if self._recall else max(tuned, as_stored), as_stored

    def verdicts(self, among: Mask) -> Mask:
        """The verdicts on all rows, at the threshold that these folds choose."""
        return self._passes > self._choice(among) if self._moves(among) else self.stored_verdicts

    def held_out_verdicts(self) -> Mask:
        """Each row's verdict, at the threshold that the other folds choose."""
        if not self._moves(_ALL):
            return self.stored_verdicts
        return self._passes > np.take(self._choices(_ALL), self._folds)

    def candidate(self, name: str, p: float | None) -> Candidate:
        threshold, alike, labels = self._stored, None, self._labels
        if threshold is not None and self._moves(_ALL):
            alike = self._best_stretch(_ALL)
            threshold = _plainest(*alike, threshold)
        reaches_recall = bool(self.standing(_ALL)[0])
        return Candidate(
            name=name,
            threshold=threshold,
            stored_threshold=self._stored,
            alike=alike,
            held_out=confusion_of(self.held_out_verdicts(), labels.known, labels),
            as_stored=confusion_of(self.stored_verdicts, labels.known, labels),
            reaches_recall=reaches_recall,
            p=p if reaches_recall else None,
        )

    def _moves(self, among: Mask) -> bool:
        """Without a wanted recall, a threshold moves only if that pays on the labels held out."""
        tuned, as_stored = self._merits(among)
        return bool(self._recall) or tuned > as_stored

    def _merits(self, among: Mask) -> tuple[float, float]:
        """The merit of tuning, cross-validated within these folds, and κ as stored."""
        held_out = self._cells[among, self._choices(among)].sum(axis=0)
        as_stored = self._stored_cells[among].sum(axis=0)
        return float(_merit(held_out, self._recall)), float(_merit(as_stored, None))

    def _choices(self, among: Mask) -> list[int]:
        """For each of these folds, what the others among them choose."""
        return [self._choice(among & others) for others in _ALL_BUT_ONE[among]]

    def _choice(self, among: Mask) -> int:
        """The index of the threshold that these folds choose."""
        threshold = _plainest(*self._best_stretch(among), self._stored or 0)
        return round(threshold * (len(_THRESHOLDS) - 1))

    def _best_stretch(self, among: Mask) -> Interval:
        """The lowest of the best thresholds, and the highest that gives the same verdicts."""
        cells = self._cells[among].sum(axis=0)
        merit = _merit(cells, self._recall)
        if self._recall:
            merit[~_reaches(cells, self._recall)] = -np.inf
        low = merit.argmax()
        high = low + count((cells[low:] == cells[low]).all(axis=1)) - 1
        return float(_THRESHOLDS[low]), float(_THRESHOLDS[high])


def _reaches(cells: Floats, recall: float) -> Mask:
    tp, _, _, fn = cells.T
    return np.asarray(tp + 1e-9 >= recall * (tp + fn))


def _merit(cells: Floats, recall: float | None) -> Floats:
    """What a threshold is chosen for: κ, or at a wanted recall the number of true negatives."""
    tp, fp, tn, fn = cells.T
    if recall:
        return np.asarray(tn).round(6)
    above, below = kappa_terms(tp, fp, tn, fn)
    return np.asarray(above / np.maximum(below, 1)).round(12)


def _cells(said: Mask, truth: Mask, weights: Floats) -> Floats:
    return np.array([weights[rows].sum() for rows in cell_masks(said, truth)])


def _permutation_p(first: Mask, second: Mask, labels: Grades, recall: float | None) -> float:
    """The p-value of the gap in merit between two sets of verdicts, by a permutation test that
    swaps the two verdicts on each row at random."""
    differ, truth, weights = first != second, labels.positive, weights_of(labels)
    agreed = _cells(first, truth, weights * ~differ)
    random = np.random.default_rng(SEED)

    def passed(rows: Mask) -> Floats:
        """The weight of these rows that the first calls successes: as is, then after each swap."""
        sizes, times = np.unique(weights[rows], return_counts=True)
        swapped = random.binomial(times, 0.5, (SWAPS, len(times))) @ sizes
        return np.append(weights[rows & first].sum(), swapped)

    yes, no = differ & truth, differ & ~truth
    tp, fp = passed(yes), passed(no)
    own = np.column_stack([tp, fp, weights[no].sum() - fp, weights[yes].sum() - tp])
    # Where the two differ, the second's cells are the first's in reverse order.
    gaps = np.abs(_merit(agreed + own, recall) - _merit(agreed + own[:, ::-1], recall))
    return count(gaps >= gaps[0] - 1e-9) / len(gaps)


def _plainest(low: float, high: float, stored: float) -> float:
    """The stored threshold if it lies between the two, or else a round number near the middle."""
    middle = (low + high) / 2
    choices = (stored, round(middle, 1), round(middle, 2), round(middle, 3))
    return next(threshold for threshold in choices if low <= threshold <= high)
