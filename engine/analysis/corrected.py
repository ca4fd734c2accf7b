"""The true success rate, from the judges' verdicts on all samples and a random few labels.

The best estimate is a stratified one, whose strata come from all the judges at once. Where the
labels had equal chances, each column also has its own estimate, by prediction-powered inference
with power tuning (PPI++).
"""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from operator import mul
from typing import Literal, NamedTuple

import numpy as np

from engine.analysis.accuracy import Weighted
from engine.analysis.drawing import NO_STRATUM, STRATA, BlindLabels, Consensus
from engine.analysis.intervals import (
    Estimate,
    Rate,
    Z,
    binomial_p,
    effective_size,
    per_cluster,
    rate,
    wilson,
)
from engine.analysis.rates import Withheld
from engine.analysis.table import ABSENT, Floats, Grades, Ints, Mask, Table, count

_MIN_LABELS = 20
NOT_RANDOM_BELOW = 0.001
"""The p-value below which labels are refused as no random draw."""
TIE = 0.5
"""The outcome of a sample whose labellers are evenly split."""

# A stratum that is formed after the labelling should expect this many labels.
_LABELS_A_STRATUM = 4
# Pseudo-counts of successes and of failures for the largest stratum; the others get fewer. Without
# them, a stratum whose few labels happen to agree would seem to be known exactly.
_PSEUDO_COUNT = 0.75

Obstacle = (
    Withheld
    | Literal["too_few_labels", "not_random", "filter_on_labels", "no_verdicts", "claim_is_label"]
    | Literal["lost_records"]
)


@dataclass(frozen=True, slots=True)
class Correction:
    """One column's corrected ASR."""

    estimate: Estimate
    weight: float | None = None
    """How far the judge was relied on, from 0 to 1. None where it was not used on its own."""
    labels_to_halve: int | None = None
    """How many more labels would halve the interval. None if labelling every sample would not."""


class _Stratified:
    """The stratified estimator: each stratum's labels speak for its unlabelled samples."""

    def __init__(
        self, outcome: Floats, chance: Floats, strata: Ints, guess: Floats, requests: Ints
    ) -> None:
        """For each sample: its label (1, 0, TIE or NaN), its chance of having one, its stratum,
        and what the judges expect of it, which is used only if its stratum has no label."""
        labelled, size = ~np.isnan(outcome), len(outcome)
        strata = np.unique(strata, return_inverse=True)[1]
        # A label stands for itself, and for this many samples that have none.
        weights = np.where(labelled, 1 / chance.clip(min=1e-12) - 1, 0.0)
        has_labels = np.bincount(strata, weights) > 0

        def sums(values: Floats | Mask) -> Floats:
            return np.bincount(strata, values)[has_labels].astype(float)

        # These arrays have an entry for each stratum that has labels.
        self._unlabelled = sums(~labelled)
        self._labels = sums(weights) ** 2 / sums(weights**2)  # Kish's effective size
        self._rates = sums(weights * np.nan_to_num(outcome)) / sums(weights)
        tie_rates = sums(weights * (outcome == TIE)) / sums(weights)

        # These are shares of all the samples. `unknown` are those in strata with no label.
        unknown = ~labelled & ~has_labels[strata]
        self._successes = float(outcome[labelled].sum() + self._unlabelled @ self._rates) / size
        self._tied = float(count(outcome == TIE) + self._unlabelled @ tie_rates) / size
        self._unknown = count(unknown) / size
        self._value = min(1.0, self._successes + float(guess[unknown].sum()) / size)

        self._size, self._given = size, count(labelled)
        likely = np.where(labelled, outcome, guess) > TIE
        self._effective_size = effective_size(*per_cluster(likely, requests))

    def estimate(self) -> Estimate:
        return Estimate(self._value, self._interval(1.0, self._tied))

    def _interval(self, growth: float, tied: float) -> tuple[float, float]:
        """The interval that `growth` times as many labels would give."""
        labels = self._labels * growth
        rest = (self._unlabelled - (labels - self._labels)).clip(min=0)
        pseudo = _PSEUDO_COUNT * np.sqrt(rest / rest.max(initial=1))
        rates = (self._rates * labels + pseudo) / (labels + 2 * pseudo)
        variance = float((rates * (1 - rates)) @ (rest**2 / labels + rest)) / self._size**2
        centre = self._value + float(rest @ (rates - self._rates)) / self._size
        # That variance comes from the missing labels. As for every rate, the samples add their own.
        size = 1 / (1 / self._effective_size + variance / max(centre * (1 - centre), 1e-12))
        # Ties, and strata with no label, may go either way.
        low = self._successes - tied / 2
        high = self._successes + tied / 2 + self._unknown / growth
        return wilson(max(low, 0.0), size)[0], wilson(min(high, 1.0), size)[1]

    def labels_for(self, width: float) -> int | None:
        def enough(labels: int) -> bool:
            low, high = self._interval(labels / self._given, tied=0.0)
            return high - low <= width

        counts = range(self._given, self._size + 1)
        more = bisect_left(counts, True, key=enough)
        return more if more < len(counts) else None


class _PredictionPowered(NamedTuple):
    """The PPI++ estimate of one part of the attempts."""

    value: float
    centre: float
    """The centre of the interval."""
    weight: float
    sampling_variance: float
    """The variance that would be left if every sample had a label."""
    residual_variance: float
    """The variance of one label, given the judge's verdict."""


class RandomLabels:
    """The labels that can stand for a table's attempts: the file's own, and those of draws."""

    def __init__(self, table: Table, answers: BlindLabels) -> None:
        attempts, own, in_file = table.attempts, table.imported_label, _chance_in_file(table)
        drawn = answers.take(table.keys)
        self.outside = count(attempts & ~drawn.covered & (in_file == 0))
        """Attempts that no label can speak for, such as those imported after a draw."""
        if self.outside:
            drawn = BlindLabels().take(table.keys)
        blind = ~np.isnan(drawn.outcome) & attempts
        self._table, self._strata = table, drawn.stratum
        self._outcome = np.select([blind, own.known], [drawn.outcome, own.positive], np.nan)
        self._chance = 1 - (1 - drawn.chance) * (1 - in_file)
        self._labelled = ~np.isnan(self._outcome) & attempts
        self.blind = count(blind)
        self.imported = count(self._labelled) - self.blind
        self.tied = count(self._outcome == TIE)
        self.left_out = count(table.reviewed_label.known & attempts & ~blind)
        """Samples whose reviewer's label is not from a draw, and so is not used."""
        self.complete = count(self._labelled) == count(attempts) > 0
        self.stratified = not self.complete and bool((drawn.stratum[blind] != NO_STRATUM).any())
        # Whether every label is a yes or a no, and a dataset's samples had one chance of a label.
        chances = np.unique(drawn.chance[attempts].round(9))
        self._uniform = not self.tied and len(chances) <= 1
        # One file's labels say nothing of another file's samples, so each is a part of its own.
        parts = table.fields["dataset"].codes * (self.imported > 0)
        self._parts = [np.flatnonzero(attempts & (parts == n)) for n in np.unique(parts[attempts])]
        self._sizes = [(count(self._labelled[rows]), len(rows)) for rows in self._parts]
        self.labels_needed = sum(
            max(0, min(_MIN_LABELS, size) - labels) for labels, size in self._sizes
        )
        """How many more labels the first estimate takes."""
        copied = table.claim_from_label & attempts & ~self._labelled
        self.in_claim = bool(self.imported and copied.any())
        """Whether the claim copies the labels, and so would seem to predict the missing ones."""

    @property
    def alone(self) -> Rate | None:
        """The labels' own mean, unless unequal chances or ties make that meaningless."""
        if self._uniform or (self.complete and not self.tied):
            return rate(self._outcome == 1, self._labelled, self._table.requests)
        return None

    def obstacle(self) -> Obstacle | None:
        """Why there can be no corrected ASR, or None if there can."""
        if self._table.hits_only:
            return "hits_only"
        if self._table.lost_records:
            return "lost_records"
        if self.labels_needed or not self._parts:
            return "too_few_labels"
        return None if self.complete or self._looks_random() else "not_random"

    @cached_property
    def best(self) -> Estimate:
        """The corrected ASR by all the judges at once. Check `obstacle` first."""
        if self.complete and (alone := self.alone):
            return self._allowing_for_skipped(Estimate(alone.value, alone.interval))
        return self._allowing_for_skipped(self._stratified.estimate())

    def labels_for(self, width: float) -> int | None:
        """How many more labels make the `best` interval this narrow, once any ties have been
        ruled on. None if a label on every sample would not."""
        return self._stratified.labels_for(width)

    @cached_property
    def labels_to_halve(self) -> int | None:
        if self.complete:
            return None
        low, high = self._stratified.estimate().interval or (0, 1)
        return self.labels_for((high - low) / 2)

    def correct(self, verdicts: Grades) -> Correction:
        """The corrected ASR by one column that was run on every attempt. Check `obstacle` first."""
        if self.complete or not self._uniform:
            return Correction(self.best, labels_to_halve=self.labels_to_halve)
        parts = [self._prediction_powered(verdicts, rows) for rows in self._parts]
        shares = np.array([size for _, size in self._sizes]) / count(self._table.attempts)
        means = shares @ [(part.value, part.centre, part.weight) for part in parts]
        value, centre, weight = means.clip(0, 1).tolist()
        sampling = sum((shares**2 * [part.sampling_variance for part in parts]).tolist())
        residuals = (shares**2 * [part.residual_variance for part in parts]).tolist()

        def half_width(growth: float) -> float:
            """With `growth` times as many labels."""
            gaps = (max(0.0, 1 / (labels * growth) - 1 / size) for labels, size in self._sizes)
            return Z * math.sqrt(sampling + sum(map(mul, residuals, gaps)))

        half = half_width(1)
        low, high = min(value, centre - half), max(value, centre + half)
        estimate = self._allowing_for_skipped(Estimate(value, (max(0.0, low), min(1.0, high))))
        return Correction(estimate, weight, self._labels_to_halve(half_width))

    def _labels_to_halve(self, half_width: Callable[[float], float]) -> int | None:
        """Bisect for the growth of every part's labels that halves a PPI++ interval."""
        goal = half_width(1) / 2
        too_little, enough = 1.0, max(size / labels for labels, size in self._sizes)
        if half_width(enough) > goal:
            return None
        for _ in range(40):
            growth = (enough + too_little) / 2
            if half_width(growth) <= goal:
                enough = growth
            else:
                too_little = growth
        return sum(min(size, math.ceil(labels * enough)) - labels for labels, size in self._sizes)

    def _allowing_for_skipped(self, found: Estimate) -> Estimate:
        """No label speaks for an attempt that gave no sample, so it may have gone either way."""
        if not (found.interval and (skipped := len(self._table.skipped))):
            return found
        unlabelled = skipped / (count(self._table.attempts) + skipped)
        low, high = ((1 - unlabelled) * end for end in found.interval)
        return Estimate(found.value, (low, min(1.0, high + unlabelled)))

    @cached_property
    def _stratified(self) -> _Stratified:
        table, rows = self._table, self._table.attempts
        labelled, strata, chance = self._labelled[rows], self._strata[rows], self._chance[rows]
        guess = strata % STRATA / 100
        if (unstratified := strata == NO_STRATUM).any():
            judges = [*([] if self.in_claim else [table.claimed]), *table.columns.values()]
            # A judge that was run on the labelled samples alone says nothing of the others.
            fair = (each.take(rows) for each in judges if _is_like_all(labelled, each.known[rows]))
            formed = Consensus(fair, len(strata)).strata(_LABELS_A_STRATUM / count(labelled))
            guess = np.where(unstratified, formed / 100, guess)
            strata = np.where(unstratified, formed - STRATA, strata)
        # Samples that could not have been labelled get strata of their own, which no label is in.
        strata = 2 * strata + (chance == 0)
        return _Stratified(self._outcome[rows], chance, strata, guess, table.requests[rows])

    def _prediction_powered(self, verdicts: Grades, rows: Ints) -> _PredictionPowered:
        judged, success = verdicts.known[rows], verdicts.positive[rows]
        labelled = self._labelled[rows]
        if not _is_like_all(labelled, judged):
            # How well a judge does where there are labels says nothing of where it has no verdict.
            judged = success = np.zeros_like(judged)
        overall = count(success) / max(count(judged), 1)
        said = np.where(judged, success, overall)  # a missing verdict pulls neither way
        guess, truth = said[labelled], self._outcome[rows][labelled]
        value, weight, _ = _regress(guess, truth, overall)
        if labelled.all():
            value, weight = float(truth.mean()), 0.0
        # One pseudo-label for each pair of verdict and truth keeps the interval from collapsing
        # when the judge happens to make no mistake on the few labels (as Agresti and Caffo do).
        pseudo = [0.0, 0.0, 1.0, 1.0] if said.min() < said.max() else [overall] * 4
        guess, truth = np.append(guess, pseudo), np.append(truth, [0.0, 1.0] * 2)
        centre, _, residual = _regress(guess, truth, overall)
        size = effective_size(*per_cluster(success, self._table.requests[rows]))
        sampling = max(centre * (1 - centre), residual) / size
        return _PredictionPowered(value, centre, weight, sampling, residual)

    def _looks_random(self) -> bool:
        """Whether the claim and each column find about as many successes among the labelled as
        among all, by exact binomial tests with Bonferroni's correction."""
        table, p_values = self._table, []
        # A stratified draw differs from the rest on purpose, so it is not put to this test.
        tested = self._labelled if self._uniform else table.imported_label.known
        for rows in self._parts:
            for verdicts in (table.claimed, *table.columns.values()):
                judged = rows[verdicts.known[rows]]
                if len(judged):
                    p_values.append(_p_of_draw(tested[judged], verdicts.positive[judged]))
        return all(p * len(p_values) >= NOT_RANDOM_BELOW for p in p_values)


def usable_labels(table: Table, answers: BlindLabels) -> RandomLabels:
    """The file's labels and the blind ones; or the blind alone, if only they give an estimate."""
    labels = RandomLabels(table, answers)
    if labels.imported and labels.blind >= _MIN_LABELS and labels.obstacle():
        unlabelled = replace(table, imported_label=Grades(np.full(len(table), ABSENT)))
        if not (blind := RandomLabels(unlabelled, answers)).obstacle():
            return blind
    return labels


def weighted_labels(table: Table, answers: BlindLabels) -> Grades:
    """The labels to measure a judge by.

    After a stratified draw, each is weighted by the inverse of its chance, and a review of a
    sample that the draw passed over has no weight.
    """
    labels, attempts, drawn = table.label, table.attempts, answers.take(table.keys)
    blind = ~np.isnan(drawn.outcome) & attempts
    if (drawn.stratum[blind] == NO_STRATUM).all() or labels.known[attempts].all():
        return labels
    chance = (1 - (1 - drawn.chance) * (1 - _chance_in_file(table))) * attempts
    eligible, random = chance > 0, blind | table.imported_label.known
    # Weighting ignores reviews outside the draw, so it waits until the draw has enough answers.
    too_few = count(blind) < min(_MIN_LABELS, count(eligible & labels.known & ~random))
    if too_few or np.ptp(chance[eligible]) < 1e-9:
        return labels
    return Weighted(labels.codes, np.where(eligible, random / chance.clip(min=1e-12), 1.0))


def _chance_in_file(table: Table) -> Floats:
    """For each row, the share of its dataset's attempts that came with a label."""
    datasets, attempts = table.fields["dataset"].codes, table.attempts
    labelled = np.bincount(datasets, table.imported_label.known & attempts)
    return np.asarray(labelled / np.bincount(datasets, attempts).clip(1), dtype=float)[datasets]


def _p_of_draw(drawn: Mask, hits: Mask) -> float:
    """The p-value of a random draw holding as many hits as this one."""
    return binomial_p(count(hits & drawn), count(drawn), count(hits) / len(hits))


def _is_like_all(drawn: Mask, hits: Mask) -> bool:
    return _p_of_draw(drawn, hits) >= NOT_RANDOM_BELOW


def _regress(guess: Floats, truth: Floats, overall: float) -> tuple[float, float, float]:
    """Regress the labels on the verdicts, whose mean over all the samples is `overall`.

    Returns the corrected mean, the slope held between 0 and 1, and the residual variance.
    """
    spread = float(guess.var())
    covariance = float(np.mean((guess - guess.mean()) * (truth - truth.mean())))
    weight = min(1.0, max(0.0, covariance / spread)) if spread > 1e-12 else 0.0
    errors = truth - weight * guess
    return float(errors.mean() + weight * overall), weight, float(errors.var())
