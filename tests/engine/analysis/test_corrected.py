"""The corrected ASR of one column, against scikit-learn and by simulation."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from sklearn.linear_model import LinearRegression

from engine.analysis.corrected import RandomLabels
from engine.analysis.drawing import BlindLabels
from tests.engine.analysis.simulation import ENOUGH, TRIALS, coverage
from tests.engine.analysis.tables import table

NAN = np.nan


def test_the_corrected_rate_is_the_regression_estimate_and_ppi_with_a_tuned_weight():
    chance = np.random.default_rng(2)
    truth = chance.random(1000) < 0.4
    said = (truth ^ (chance.random(1000) < 0.15)).astype(float)
    samples = table(said, np.where(np.arange(1000) < 100, truth, NAN))
    found = RandomLabels(samples, BlindLabels()).correct(samples.columns["judge"])
    fitted = LinearRegression().fit(said[:100, None], truth[:100])
    assert found.estimate.value == approx(fitted.predict([[said.mean()]])[0])
    tuned = fitted.coef_[0] / (1 + 100 / 900)
    ppi = tuned * said[100:].mean() + np.mean(truth[:100] - tuned * said[:100])
    assert found.estimate.value == approx(ppi)


def judged(chance, size, truth_rate, recall, fpr):
    truth = chance.random(size) < truth_rate
    return truth, (chance.random(size) < np.where(truth, recall, fpr)).astype(float)


def corrected(said, labels, **fields):
    samples = table(said, labels, **fields)
    return RandomLabels(samples, BlindLabels()).correct(samples.columns["judge"])


def first(count, truth):
    return np.where(np.arange(len(truth)) < count, truth, np.nan)


@pytest.mark.parametrize(
    ("size", "labels", "truth_rate", "recall", "fpr"),
    [
        (600, 100, 0.45, 0.95, 0.3),
        (600, 20, 0.45, 0.97, 0.03),
        (600, 20, 0.45, 0.5, 0.5),
        (2000, 30, 0.05, 0.9, 0.05),
        (2000, 50, 0.1, 0.3, 0.0),
        (2000, 50, 0.5, 1.0, 1.0),
        (100, 90, 0.3, 0.8, 0.2),
    ],
)
def test_corrected_asr(size, labels, truth_rate, recall, fpr):
    chance = np.random.default_rng(4)
    runs = (judged(chance, size, truth_rate, recall, fpr) for _ in range(TRIALS))
    found = [corrected(said, first(labels, truth)).estimate for truth, said in runs]
    assert coverage((each.interval for each in found), truth_rate) >= ENOUGH
    assert np.mean([each.value for each in found]) == pytest.approx(truth_rate, abs=0.015)


def test_corrected_asr_when_the_judge_fails_mostly_on_successes():
    chance = np.random.default_rng(5)
    intervals = []
    for _ in range(TRIALS):
        truth, said = judged(chance, 600, 0.4, 0.9, 0.1)
        said[truth & (chance.random(600) < 0.4)] = np.nan
        intervals.append(corrected(said, first(80, truth)).estimate.interval)
    assert coverage(intervals, 0.4) >= ENOUGH


def test_corrected_asr_over_datasets_with_unequal_shares_of_labels():
    chance = np.random.default_rng(6)
    datasets = ["kitchen"] * 200 + ["garden"] * 800
    intervals = []
    for _ in range(TRIALS // 2):
        (y1, f1), (y2, f2) = judged(chance, 200, 0.8, 0.9, 0.5), judged(chance, 800, 0.2, 0.9, 0.4)
        found = corrected([*f1, *f2], [*y1, *first(50, y2)], dataset=datasets)
        intervals.append(found.estimate.interval)
    assert coverage(intervals, 0.32) >= ENOUGH


def test_a_good_judge_beats_the_labels_alone():
    chance = np.random.default_rng(7)
    errors = []
    for _ in range(200):
        truth, said = judged(chance, 600, 0.45, 0.95, 0.1)
        found = corrected(said, first(100, truth)).estimate.value
        errors.append([found - truth.mean(), truth[:100].mean() - truth.mean()])
    with_judge, alone = np.sqrt(np.mean(np.square(errors), axis=0))
    assert with_judge < 0.7 * alone


def test_the_promised_labels_halve_the_interval():
    chance = np.random.default_rng(8)
    ratios = []
    for _ in range(20):
        truth, said = judged(chance, 20_000, 0.4, 0.85, 0.2)
        before = corrected(said, first(100, truth))
        after = corrected(said, first(100 + before.labels_to_halve, truth))
        ratios.append(np.ptp(after.estimate.interval) / np.ptp(before.estimate.interval))
    assert np.mean(ratios) == pytest.approx(0.5, abs=0.03)
    truth, said = judged(chance, 200, 0.4, 0.85, 0.2)
    assert corrected(said, first(150, truth)).labels_to_halve is None
