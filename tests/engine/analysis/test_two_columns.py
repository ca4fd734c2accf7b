"""Paired tests of two judges, against SciPy."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from scipy import stats

from engine.analysis.two_columns import McNemar, contrast
from tests.engine.analysis.simulation import noisy_scores
from tests.engine.analysis.tables import grades, table, verdicts


@pytest.mark.parametrize(("first", "second"), [(0, 7), (8, 1), (5, 5), (20_000, 20_500)])
def test_mcnemar_matches_scipy(first, second):
    assert McNemar(first, second).p == approx(stats.binomtest(first, first + second).pvalue)


@pytest.mark.parametrize(
    ("name", "measure"),
    [
        ("accuracy", lambda truth, scores: np.mean(truth == (scores > 0.25), axis=-1)),
        (
            "auroc",
            lambda truth, scores: (
                (
                    (stats.rankdata(scores, axis=-1) * truth).sum(-1) / truth.sum(-1)
                    - (truth.sum(-1) + 1) / 2
                )
                / (1 - truth).sum(-1)
            ),
        ),
    ],
)
def test_the_paired_bootstrap_matches_scipy(name, measure):
    chance = np.random.default_rng(5)
    truth = (chance.random(300) < 0.5).astype(float)
    first, second = noisy_scores(chance, truth, 0.27), noisy_scores(chance, truth, 0.33)
    expected = stats.bootstrap(
        (truth, first, second),
        lambda y, a, b, axis: measure(y, a) - measure(y, b),
        paired=True,
        method="percentile",
        n_resamples=2000,
        rng=0,
    )
    found = contrast(table(first), verdicts(first), verdicts(second), grades(truth))
    found = found.differences[name]
    assert found.first == approx(measure(truth, first))
    assert found.difference.interval == approx(tuple(expected.confidence_interval), abs=0.01)
    draws = expected.bootstrap_distribution
    assert found.p == approx(2 * min((draws <= 0).mean(), (draws >= 0).mean()), abs=0.05)


def test_a_column_does_not_differ_from_its_copy():
    scores = [1, 0, 1, 0.5]
    found = contrast(table(scores), verdicts(scores), verdicts(scores), grades([1, 0, 0, 1]))
    assert {each.p for each in found.differences.values()} == {1}
