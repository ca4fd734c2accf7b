"""Draws and their estimate, by seeded simulation. benchmarks/label_budget.py runs the long one."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics

from benchmarks.label_budget import Setting, drawn_estimate, table_of
from engine.analysis.accuracy import Weighted, auroc, confusion
from engine.analysis.corrected import TIE, RandomLabels, weighted_labels
from engine.analysis.drawing import BlindLabels, Consensus, pick
from engine.analysis.standings import recommend
from engine.analysis.two_columns import contrast
from tests.engine.analysis.tables import grades, verdicts

SEVERAL = Setting("", 0.45, [(0.9, 0.2), (0.8, 0.15), (0.85, 0.3)], alike=0.2, size=600)
RARE = Setting("", 0.05, [(0.9, 0.05)], size=1000)
USELESS = Setting("", 0.3, [(0.3, 0.3)] * 3, size=600)


def world(setting, seed=0):
    truth, judges = setting.world(np.random.default_rng(seed))
    return truth, table_of(judges)


def everyone(table):
    return np.ones(len(table), dtype=bool)


def answers(truth, *draws):
    keys = np.concatenate([each.keys[each.picked] for each in draws])
    return BlindLabels(draws, dict(zip(keys.tolist(), 1.0 * truth[keys - 1], strict=True)))


@pytest.mark.parametrize(
    ("setting", "labels", "most"),
    [(SEVERAL, 100, 0.65), (SEVERAL, 25, 0.75), (RARE, 100, 0.65), (USELESS, 100, 1.05)],
)
def test_the_interval_holds_and_the_error_beats_a_plain_mean(setting, labels, most):
    errors, held = [], []
    for seed in range(250):
        truth, table = world(setting, seed)
        found = drawn_estimate(table, truth, seed, labels)
        errors.append(found.value - truth.mean())
        held.append(found.interval[0] <= truth.mean() <= found.interval[1])
    plain = np.sqrt(setting.rate * (1 - setting.rate) / labels)
    assert np.mean(held) >= 0.92
    assert np.sqrt(np.mean(np.square(errors))) < most * plain
    assert abs(np.mean(errors)) < 0.2 * plain


def test_each_sample_is_picked_as_often_as_its_chance_says():
    _, table = world(RARE)
    draws = [pick(table, 100, seed, everyone(table)) for seed in range(300)]
    picked = np.mean([each.picked for each in draws], axis=0)
    chances, flagged = draws[0].chances(everyone(table)), table.columns["0"].positive
    assert chances[flagged].min() > 2 * chances[~flagged].max()
    assert np.abs(picked - chances).max() < 0.12
    assert chances.sum() == pytest.approx(100)


def test_two_draws_of_different_populations_and_strata_add_up():
    truth, table = world(SEVERAL)
    order = np.argsort(truth, kind="stable")  # so that the first draw's part is unlike the rest
    truth = truth[order]
    table = table_of(np.array([each.positive[order] for each in table.columns.values()]))
    one_judge = table_of(table.columns["0"].positive[None, :200])
    values = []
    for seed in range(150):
        first = pick(one_judge, 80, seed, everyone(one_judge))
        second = pick(table, 60, seed, ~np.isin(table.keys, first.keys[first.picked]))
        values.append(RandomLabels(table, answers(truth, first, second)).best.value)
    assert np.mean(values) == pytest.approx(truth.mean(), abs=0.015)


def test_the_promised_labels_reach_the_wanted_width():
    widths = []
    for seed in range(15):
        truth, table = world(Setting("", 0.4, SEVERAL.judges, alike=0.3, size=5000), seed)
        first = pick(table, 100, seed, everyone(table))
        more = RandomLabels(table, answers(truth, first)).labels_for(0.07)
        second = pick(table, more, seed, ~first.picked)
        widths.append(np.ptp(RandomLabels(table, answers(truth, first, second)).best.interval))
    assert np.mean(widths) == pytest.approx(0.07, abs=0.007)


def test_a_stratum_with_no_answer_may_be_anything():
    table = table_of(np.arange(400)[None, :] < 100)
    draw = pick(table, 100, 0, everyone(table))
    unflagged = draw.keys[draw.picked & (draw.keys > 100)]
    found = RandomLabels(table, BlindLabels([draw], dict.fromkeys(unflagged.tolist(), 0.0))).best
    assert found.interval[0] == 0
    assert found.interval[1] > found.value == 0.25


def test_ties_may_go_either_way():
    truth, table = world(SEVERAL)
    draw = pick(table, 100, 0, everyone(table))
    keys = draw.keys[draw.picked].tolist()
    given = {key: float(truth[key - 1]) for key in keys}
    low, tied, high = (
        RandomLabels(table, BlindLabels([draw], given | dict.fromkeys(keys[:10], each))).best
        for each in (0.0, TIE, 1.0)
    )
    assert tied.value == pytest.approx((low.value + high.value) / 2)
    assert tied.interval == pytest.approx((low.interval[0], high.interval[1]), abs=0.02)


def test_a_useless_judge_does_not_blur_the_good_ones():
    setting = Setting("", 0.4, [(0.95, 0.05), (0.95, 0.05), (0.5, 0.5)])
    truth, judges = setting.world(np.random.default_rng(1))
    level = Consensus(map(grades, judges), len(truth)).level
    assert abs(np.corrcoef(level, judges[2])[0, 1]) < 0.1


def drawn_labels(table, truth, seed):
    draw = pick(table, 100, seed, everyone(table))
    table = replace(table, reviewed_label=grades(np.where(draw.picked, truth, np.nan)))
    return weighted_labels(table, answers(truth, draw))


@pytest.mark.parametrize("setting", [SEVERAL, RARE])
def test_a_judge_is_measured_on_all_the_samples_and_not_on_the_drawn_ones(setting):
    truth, table = world(setting)
    judge = table.columns["0"]
    whole = confusion(judge, grades(truth))
    found = [confusion(judge, drawn_labels(table, truth, seed)) for seed in range(150)]
    for name in ("accuracy", "precision", "recall", "fpr"):
        true, shares = getattr(whole, name).value, [getattr(each, name) for each in found]
        assert np.mean([each.value for each in shares]) == pytest.approx(true, abs=0.025)
        assert np.mean([each.interval[0] <= true <= each.interval[1] for each in shares]) >= 0.93


def test_the_interval_of_a_weighted_auroc_allows_for_a_miss_that_no_label_met():
    truth, table = world(RARE)
    judge = verdicts(1.0 * table.columns["0"].positive)
    true = auroc(judge, grades(truth)).value
    found = [auroc(judge, drawn_labels(table, truth, seed)).interval for seed in range(150)]
    assert np.mean([low <= true <= high for low, high in found]) >= 0.93


def test_scores_that_separate_weighted_labels_perfectly_still_have_an_interval():
    truth, table = world(SEVERAL)
    judge = verdicts(np.random.default_rng(0).random(len(truth)) + truth)
    for seed in range(10):
        found = auroc(judge, drawn_labels(table, truth, seed))
        assert found.value == pytest.approx(1)
        assert 0.8 < found.interval[0] < 0.97 < found.interval[1]


def test_weighted_figures_are_those_of_scikit_learn():
    truth, table = world(SEVERAL)
    labels = drawn_labels(table, truth, 1)
    scores = np.random.default_rng(1).uniform(0, 0.7, len(truth)) + 0.3 * truth
    judge, rows = verdicts(scores, threshold=0.5), labels.known
    cells, weights = confusion(judge, labels), {"sample_weight": labels.weights[rows]}
    said = (truth[rows], judge.positive[rows])
    assert labels.weights[rows].sum() == pytest.approx(len(table))
    assert cells.kappa == pytest.approx(metrics.cohen_kappa_score(*said, **weights))
    assert cells.f1 == pytest.approx(metrics.f1_score(*said, **weights))
    area = metrics.roc_auc_score(truth[rows], scores[rows], **weights)
    assert auroc(judge, labels).value == pytest.approx(area)
    paired = contrast(table, judge, table.columns["0"], labels).differences["accuracy"]
    assert paired.first == pytest.approx(metrics.accuracy_score(*said, **weights))


def test_a_recommendation_follows_the_weights():
    """The middling scores are mostly successes among the labels, and mostly none among all."""
    scores = [0.9] * 20 + [0.5] * 30 + [0.1] * 20
    labels = grades([1] * 40 + [0] * 30)
    weighted = Weighted(labels.codes, np.repeat([5.0, 1.0, 20.0, 5.0], [20, 20, 10, 20]))
    judges, requests = {"a": verdicts(scores, threshold=0.3)}, np.arange(70)
    assert recommend(judges, labels, requests).candidates[0].threshold == 0.3
    found = recommend(judges, weighted, requests)
    assert (found.candidates[0].threshold, found.p_stored < 0.05) == (0.7, True)
    assert found.held_out.recall.value == pytest.approx(100 / 120)


def test_reviews_that_somebody_chose_do_not_move_the_weighted_figures():
    truth, table = world(SEVERAL)
    judge, draw = table.columns["0"], pick(table, 100, 1, everyone(table))
    reviewed = grades(np.where(draw.picked | (judge.positive != truth), truth, np.nan))
    labels = weighted_labels(replace(table, reviewed_label=reviewed), answers(truth, draw))
    alone = confusion(judge, drawn_labels(table, truth, 1))
    assert confusion(judge, labels).accuracy.value == pytest.approx(alone.accuracy.value)
