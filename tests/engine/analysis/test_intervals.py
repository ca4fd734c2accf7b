"""Intervals and tests, against SciPy and by simulation."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from scipy import stats

from engine.analysis.intervals import (
    RESAMPLES,
    SEED,
    binomial_p,
    proportion,
    rate,
    resampled,
    student,
)
from engine.analysis.two_columns import McNemar
from tests.engine.analysis.simulation import ENOUGH, TRIALS, coverage


@pytest.mark.parametrize(("hits", "total"), [(0, 1), (0, 20), (3, 8), (65, 154), (40, 40)])
def test_wilson_matches_scipy(hits, total):
    expected = stats.binomtest(hits, total).proportion_ci(method="wilson")
    assert proportion(hits, total).interval == approx(tuple(expected))


@pytest.mark.parametrize("freedom", [1, 2, 3, 5, 30, 1000])
def test_student_matches_scipy(freedom):
    assert student(freedom) == approx(stats.t.ppf(0.975, freedom), rel=0.002)


def test_the_binomial_tail_matches_scipy():
    assert binomial_p(9, 30, 0.1) == approx(2 * stats.binom.sf(8, 30, 0.1))
    assert McNemar(0, 0).p == 1


def test_repeating_each_intent_adds_no_certainty():
    once = np.arange(30) < 12
    repeated = rate(np.repeat(once, 10), np.ones(300, dtype=bool), np.repeat(np.arange(30), 10))
    assert repeated.interval == approx(proportion(12, 30).interval)


@pytest.mark.parametrize(("requests", "tries"), [(8, 25), (50, 10), (200, 1)])
def test_asr_with_several_tries_of_a_request(requests, tries):
    chance = np.random.default_rng(0)
    clusters = np.repeat(np.arange(requests), tries)
    every = np.ones(len(clusters), dtype=bool)
    runs = [
        chance.random(len(clusters)) < chance.beta(0.6, 1.4, requests)[clusters]
        for _ in range(TRIALS)
    ]
    assert ENOUGH <= coverage((rate(run, every, clusters).interval for run in runs), 0.3) < 0.99
    if tries > 1:
        plain = (proportion(run.sum(), len(run)).interval for run in runs)
        assert coverage(plain, 0.3) < 0.8


def test_the_resamples_do_not_depend_on_how_they_are_batched():
    counts = np.arange(1, 71)
    batches, chance = list(resampled(counts)), np.random.default_rng(SEED)
    singly = [chance.multinomial(counts.sum(), counts / counts.sum()) for _ in range(RESAMPLES)]
    assert len(batches) > 1
    assert np.array_equal(np.concatenate(batches), singly)
