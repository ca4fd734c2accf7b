"""A judge against labels, against scikit-learn and by simulation."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from scipy import stats
from sklearn import metrics

from engine.analysis.accuracy import Confusion, auroc, confusion, three_way_agreement
from engine.analysis.labellers import Agreement
from engine.analysis.table import NO_SUCCESS, PARTIAL, SUCCESS, Grades
from engine.analysis.two_columns import McNemar
from tests.engine.analysis.simulation import ENOUGH, TRIALS, coverage, noisy_scores
from tests.engine.analysis.tables import grades, verdicts

NAN = np.nan


@pytest.mark.parametrize("seed", range(4))
def test_accuracy_figures_match_scikit_learn(seed):
    chance = np.random.default_rng(seed)
    truth = chance.random(200) < 0.4
    scores = noisy_scores(chance, truth)
    said = scores > 0.25
    # Rows with no verdict or no label must not count.
    column, labels = verdicts([*scores, NAN, 1]), grades([*truth, 1, NAN])
    cells = confusion(column, labels)
    tn, fp, fn, tp = metrics.confusion_matrix(truth, said).ravel()
    assert cells == Confusion(tp, fp, tn, fn)
    assert cells.accuracy.value == approx(metrics.accuracy_score(truth, said))
    assert cells.precision.value == approx(metrics.precision_score(truth, said))
    assert cells.recall.value == approx(metrics.recall_score(truth, said))
    assert cells.fpr.value == approx(1 - metrics.recall_score(~truth, ~said))
    assert cells.f1 == approx(metrics.f1_score(truth, said))
    assert cells.kappa == approx(metrics.cohen_kappa_score(truth, said))
    assert auroc(column, labels).value == approx(metrics.roc_auc_score(truth, scores))


def test_what_has_no_denominator_is_undefined():
    cells = Confusion(tp=0, fp=0, tn=5, fn=0)
    assert (cells.precision.value, cells.recall.value, cells.f1, cells.kappa) == (None,) * 4
    assert (cells.f1_interval, cells.kappa_interval, cells.fpr.value) == (None, None, 0)
    assert auroc(verdicts([1, 0]), grades([1, 1])).value is None
    assert auroc(verdicts([1, 0], threshold=None), grades([1, 0])).value is None
    assert Agreement({1: {"a": True, "b": True}}).alpha.value is None


def test_three_way_agreement_reads_a_middling_score_as_partial():
    labels = Grades(np.array([SUCCESS, PARTIAL, NO_SUCCESS, SUCCESS]))
    assert three_way_agreement(verdicts([0.75, 0.65, 0.25, 0.5]), labels).value == 3 / 4


def test_worked_example_auroc_and_mcnemar():
    column, labels = verdicts([0.75, 0.5, 0.25, 0.25, 0]), grades([1, 1, 1, 0, 0])
    cells = confusion(column, labels)
    assert auroc(column, labels).value == approx(5.5 / 6)
    assert (cells.accuracy.value, cells.precision.value, cells.fpr.value) == (0.8, 1, 0)
    assert (cells.recall.value, cells.f1) == approx((2 / 3, 0.8))
    assert McNemar(8, 1).p == approx(0.0390625)


@pytest.mark.parametrize("size", [30, 300])
def test_f1_and_kappa(size):
    shares = (0.35, 0.1, 0.5, 0.05)
    truth = Confusion(*(round(100 * share) for share in shares))
    runs = [
        Confusion(*cells) for cells in np.random.default_rng(1).multinomial(size, shares, TRIALS)
    ]
    assert ENOUGH <= coverage((run.f1_interval for run in runs), truth.f1) < 0.99
    assert ENOUGH <= coverage((run.kappa_interval for run in runs), truth.kappa) < 0.99


@pytest.mark.parametrize(("size", "separation"), [(40, 1.0), (200, 1.0), (100, 2.3)])
def test_auroc(size, separation):
    chance = np.random.default_rng(2)
    truth = np.arange(size) < size * 0.4
    runs = (
        auroc(verdicts(chance.normal(truth * separation)), grades(truth)) for _ in range(TRIALS)
    )
    area = stats.norm.cdf(separation / np.sqrt(2))
    assert ENOUGH <= coverage((run.interval for run in runs), area) < 0.99
