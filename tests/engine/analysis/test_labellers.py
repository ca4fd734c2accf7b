"""Agreement among labellers, against independent implementations."""

import krippendorff
import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from sklearn import metrics

from engine.analysis.labellers import Agreement

NAN = np.nan


@pytest.mark.parametrize("seed", range(3))
def test_agreement_matches_krippendorff_and_scikit_learn(seed):
    chance = np.random.default_rng(seed)
    answers = ((chance.random(60) < 0.5) ^ (chance.random((3, 60)) < 0.2)).astype(float)
    answers[chance.random(answers.shape) < 0.3] = NAN
    found = Agreement(
        {
            sample: {name: bool(a) for name, a in zip("abc", given, strict=True) if not np.isnan(a)}
            for sample, given in enumerate(answers.T)
        }
    )
    assert found.alpha.value == approx(krippendorff.alpha(answers, level_of_measurement="nominal"))
    both = answers[:2, ~np.isnan(answers[:2]).any(axis=0)]
    assert found.pairs["a", "b"].kappa == approx(metrics.cohen_kappa_score(*both))
