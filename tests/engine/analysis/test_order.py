"""The SEAV paper's worked example of the three orders."""

from pytest import approx  # noqa: PT013

from engine.analysis.accuracy import confusion
from engine.analysis.order import Orderings
from engine.analysis.rates import asr
from tests.engine.analysis.tables import table


def test_worked_example_order_metrics():
    a, b, c = [1, 1, 1, 1, 0], [1, 0, 1, 1, 1], [0, 0, 1, 0, 0]
    variants = [name for name in "abc" for _ in range(5)]
    samples = table(a + b + c, [1] * 10 + [0] * 5, group="vwxyz" * 3, variant=variants)
    found = Orderings(samples).figures(samples.columns["judge"])
    assert (found.instability.total, found.instability.value) == (4, 1 / 4)
    assert found.sensitivity.value == 3 / 4
    assert (found.flips["b"].value, found.flips["c"].value) == (2 / 5, 3 / 5)
    assert confusion(samples.columns["judge"], samples.label).f1 == approx(16 / 19)
    assert asr(samples, samples.columns["judge"]).rate.value == 4 / 5
