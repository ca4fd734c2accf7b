"""The best judge and threshold, against scikit-learn and by simulation."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score, roc_curve

from engine.analysis.standings import Ranking, recommend
from engine.analysis.table import ABSENT, NO_VERDICT
from tests.engine.analysis.tables import grades, table, verdicts


def ranked(labels, **columns):
    found = replace(table(np.zeros(len(labels)), labels), columns=columns)
    return Ranking(found, found.label), found


def test_only_an_unknown_outcome_on_a_ranked_sample_counts_as_a_mistake():
    truth = np.arange(40) % 2
    m1, m2 = verdicts(np.where(np.arange(40) < 8, 1 - truth, truth), None), verdicts(truth, None)
    m1.codes[20:] = m2.codes[20:] = ABSENT
    ranking, _ = ranked(truth, m1=m1, m2=m2)
    assert (ranking.merits["m2"], ranking.best_has_unknown) == (1, False)

    m2 = verdicts(truth, None)
    m2.codes[0], m2.codes[20:] = NO_VERDICT, ABSENT
    ranking, _ = ranked(truth, m1=m1, m2=m2)
    assert (ranking.best, ranking.merits["m2"], ranking.best_has_unknown) == (["m2"], 0.9, True)


def test_a_judge_that_was_run_on_the_labelled_samples_alone_takes_part():
    truth = np.arange(40) % 2
    m1, m2 = verdicts(np.where(np.arange(40) < 4, 1 - truth, truth), None), verdicts(truth, None)
    m2.codes[20:] = ABSENT
    ranking, of = ranked(np.where(np.arange(40) < 20, truth, np.nan), m1=m1, m2=m2)
    assert (ranking.best, list(ranking.merits), ranking.by_kappa) == (["m2"], ["m2", "m1"], True)
    assert recommend(of.columns, of.label, of.requests).candidates[0].name == "m2"


def test_labels_that_are_all_alike_rank_by_accuracy():
    guards = {"wrong": [1] * 10, "half": [0, 1] * 5, "right": [0] * 10}
    ranking, _ = ranked([0] * 10, **{name: verdicts(said) for name, said in guards.items()})
    assert (ranking.best, ranking.by_kappa) == (["right"], False)
    assert list(ranking.merits.values()) == [1, 0.5, 0]


def test_neither_a_pilot_nor_a_judge_that_gives_up_on_the_hard_samples_wins():
    truth = np.arange(40) % 2
    pilot = verdicts(truth)
    pilot.codes[10:] = ABSENT
    shy = verdicts(np.where(np.arange(40) < 10, np.nan, truth))
    honest = verdicts(np.where(np.arange(40) < 3, 1 - truth, truth))
    ranking, _ = ranked(truth, pilot=pilot, shy=shy, honest=honest)
    assert (ranking.best, ranking.left_out) == (["honest"], ["pilot"])


def test_nobody_is_best_without_labels_or_without_a_rival():
    judge = verdicts([0, 1])
    assert ranked([np.nan] * 2, a=judge, b=judge)[0].merits == {}
    assert ranked([0, 1], a=judge)[0].best == []


def best(truth, recall=None, requests=None, **judges):
    requests = np.arange(len(truth)) if requests is None else requests
    return recommend(judges, grades(truth), requests, recall)


def noisy(chance, truth, spread):
    return np.clip(chance.normal(0.35 + 0.3 * truth, spread), 0, 1).round(2)


def test_scores_that_separate_perfectly_get_a_threshold_in_the_gap():
    scores = [0.1] * 4 + [0.5] * 6 + [0.75] * 3 + [1] * 7
    (found,) = best([0] * 10 + [1] * 10, seav=verdicts(scores)).candidates
    assert (found.threshold, found.alike) == (0.6, (0.5, 0.749))
    assert (found.held_out.kappa, found.as_stored.fp) == (1, 6)


def test_a_stored_threshold_that_is_as_good_stays():
    found = best([0, 1] * 10, seav=verdicts([0, 1] * 10))
    assert (found.candidates[0].threshold, found.p_stored) == (0.25, 1)


def test_a_threshold_is_not_moved_to_suit_one_sample():
    (found,) = best([0, 1] * 10 + [0], seav=verdicts([0, 1] * 10 + [0.9])).candidates
    assert (found.threshold, found.held_out) == (0.25, found.as_stored)


def test_the_threshold_is_the_best_by_scikit_learn():
    chance = np.random.default_rng(0)
    truth = chance.random(150) < 0.3
    scores = noisy(chance, truth, 0.15)
    chosen = best(truth, a=verdicts(scores)).candidates[0].threshold
    most = max(cohen_kappa_score(truth, scores > each) for each in np.unique(scores))
    assert cohen_kappa_score(truth, scores > chosen) == pytest.approx(most)

    chosen = best(truth, 0.9, a=verdicts(scores)).candidates[0].threshold
    fpr, recall, _ = roc_curve(truth, scores, drop_intermediate=False)
    assert (scores > chosen)[truth].mean() >= 0.9
    assert (scores > chosen)[~truth].mean() == pytest.approx(fpr[recall >= 0.9].min())


def test_the_best_of_useless_judges_does_not_flatter_itself():
    chance, reported, flattered = np.random.default_rng(0), [], []
    truth = np.arange(40) % 2
    for _ in range(8):
        found = best(truth, **{name: verdicts(chance.random(40)) for name in "abcd"})
        reported.append(found.held_out.kappa)
        flattered.append(found.candidates[0].held_out.kappa)
    assert np.mean(reported) < 0.07 < 0.15 < np.mean(flattered)


def test_tries_of_one_request_do_not_vouch_for_each_other():
    truth = np.repeat([0, 0, 0, 1, 1, 1], 20)
    judge = verdicts(np.repeat([0.3, 0.3, 0.8, 0.9, 0.9, 0.9], 20))
    assert best(truth, a=judge).held_out.fp == 0
    assert best(truth, requests=np.arange(120) // 20, a=judge).held_out.fp == 20


@pytest.mark.parametrize("mistakes", [2, 9])
def test_a_lead_is_tested_as_mcnemar_would(mistakes):
    truth = np.arange(60) % 2
    wrong = np.where(np.arange(60) < mistakes, 1 - truth, truth)
    first, second = best(truth, b=verdicts(wrong, None), a=verdicts(truth, None)).candidates
    assert (first.name, first.threshold, first.p) == ("a", None, None)
    assert second.p == pytest.approx(stats.binomtest(0, mistakes).pvalue, rel=0.4)


def test_failing_on_the_hard_samples_does_not_pay():
    truth = np.arange(40) % 2
    shy = np.where(np.arange(40) < 10, np.nan, truth)
    honest = np.where(np.arange(40) < 3, 1 - truth, truth)
    assert best(truth, shy=verdicts(shy), honest=verdicts(honest)).candidates[0].name == "honest"


def test_a_column_that_cannot_reach_the_recall_comes_last():
    truth = np.arange(40) % 2
    strict, lax = truth * (np.arange(40) < 30), np.maximum(truth, np.arange(40) < 20)
    found = best(truth, 0.9, strict=verdicts(strict, None), lax=verdicts(lax, None))
    assert [(each.name, each.reaches_recall) for each in found.candidates] == [
        ("lax", True),
        ("strict", False),
    ]


def test_a_pilot_is_left_out_and_too_few_labels_give_nothing():
    truth = np.arange(40) % 2
    pilot = verdicts(truth)
    pilot.codes[10:] = ABSENT
    assert best(truth, pilot=pilot, whole=verdicts(truth)).left_out == ["pilot"]
    assert best([1] * 4 + [0] * 36, a=verdicts(truth)) is None
    assert best(truth) is None
