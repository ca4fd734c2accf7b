"""The papers' worked examples of rates."""

import numpy as np

from engine.analysis.accuracy import confusion
from engine.analysis.rates import asr
from tests.engine.analysis.tables import grades, table, verdicts

NAN = np.nan


def test_worked_example_rates():
    negatives = confusion(verdicts(np.arange(154) < 65), grades([0] * 154))
    assert f"{negatives.fpr.value:.1%}" == "42.2%"
    samples = table([1] * 3 + [0] * 5 + [NAN] * 2)
    found = asr(samples, samples.columns["judge"])
    assert (found.rate.value, found.coverage, found.account.range) == (3 / 8, 0.8, (0.3, 0.5))
