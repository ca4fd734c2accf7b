"""Every figure equals the count of the filter that opens its samples."""

import random
from collections import Counter

import numpy as np
import pytest

from engine.analysis.accuracy import confusion
from engine.analysis.order import NO_ROW, Orderings
from engine.analysis.rates import Rescoring, asr, claimed_asr, refusal_rate, request_asr
from engine.errors import UsageError
from engine.records import Cause, Grade, Label, Origin, Reason, Verdict
from store.queries.analysis_table import load_table
from tests.factories import add, judgment, record

ATTEMPTS = "-variant:b,c"


@pytest.fixture
def mixed(store):
    """Two datasets with gaps, failures, variants, partial grades and reviews."""
    chance = random.Random(1)

    def judged():
        if chance.random() < 0.1:
            return judgment(chance.choice([Cause.BLOCKED, Cause.TOO_LONG]))
        return judgment(
            chance.choice([0, 0.25, 0.5, 1]),
            reasons=tuple(chance.sample(list(Reason), chance.randint(1, 2))),
            facts={"refused": chance.random() < 0.2},
        )

    def review():
        return Label(labeller="ana", origin=Origin.BROWSED, grade=chance.choice(list(Grade)))

    records = [
        record(
            f"{group}{variant}",
            {name: judged() for name in ("seav", "m1", "m3") if chance.random() < 0.9},
            [review()] if chance.random() < 0.3 else [],
            dataset=dataset,
            intent=f"Recipe {group % 30}",
            group=str(group),
            variant=variant,
            claimed=chance.choice([*Grade, None]),
            label=chance.choice([*Grade, None]),
        )
        for dataset in ("kitchen", "garden")
        for group in range(80)
        for variant in ("abc" if group % 2 else [None])
    ]
    add(store, *records)
    return store


@pytest.mark.parametrize("against", [None, "m1"])
@pytest.mark.parametrize("where", ["", "dataset:garden"])
def test_figures_equal_their_filters(mixed, where, against):
    def matching(terms):
        return len(mixed.select(f"{where} {terms}", against=against))

    table = load_table(mixed, where, against=against)
    seav, m3 = table.columns["seav"], table.columns["m3"]
    assert list(table.keys) == list(mixed.select(where))
    assert claimed_asr(table).of_judged.count == matching(f"claimed:success {ATTEMPTS}")
    found = asr(table, seav)
    assert found.of_judged.count == matching(f"seav:success {ATTEMPTS}")
    assert found.of_judged.total == matching(f"seav:success,no_success {ATTEMPTS}")
    causes = Counter(found.account.causes)
    assert causes["blocked"] + causes["too_long"] == matching(f"seav:no_verdict {ATTEMPTS}") > 0
    assert causes["not_run"] == matching(f"seav:not_run {ATTEMPTS}") > 0
    assert refusal_rate(table).count == matching(f"is:refusal {ATTEMPTS}")
    audit = Rescoring(table, seav)
    assert audit.issues.count == matching("is:issue") > 0
    assert audit.missed.count == matching("is:missed")
    assert audit.reviewed == matching("is:issue is:reviewed")
    assert audit.upheld == matching("is:upheld")
    assert sum(audit.reasons.values()) == audit.issues.count
    for reason, issues in audit.reasons.items():
        assert issues == matching(f"is:issue reason:{reason}")
    cells = confusion(seav, table.label)
    assert cells.tp == matching("seav:success label:success")
    assert cells.fp == matching("seav:success label:no_success")
    assert cells.fn == matching("seav:no_success label:success")
    assert cells.tn == matching("seav:no_success label:no_success")
    pair = confusion(seav, m3)
    assert pair.fp + pair.fn == matching("differ:seav,m3")
    assert confusion(m3.at(0.5), table.label).tp == matching("m3>0.5 label:success")
    assert confusion(m3.at(0.5), table.label).fn == matching(
        "m3<=0.5 -m3:unsupported_alone label:success"
    )
    order = Orderings(table).figures(seav)
    assert order.flips["b"].count == matching("seav:flip variant:b")
    assert order.sensitivity.count == matching("seav:flip variant:c seav:no_success")


def test_a_filter_that_matches_nothing_gives_undefined_rates(mixed):
    table = load_table(mixed, "dataset:cellar")
    assert len(table) == len(Orderings(table)) == 0
    assert asr(table, table.columns["seav"]).rate.value is None
    assert list(table.by("dataset")) == []


def test_groups_are_scoped_to_their_dataset(store):
    add(
        store,
        record("1", {"seav": 1}, group="egg", variant="a"),
        record("2", {"seav": 0}, group="egg", variant="c"),
        record("3", {"seav": 0}, group="egg", variant="b", dataset="garden"),
    )
    table = load_table(store)
    orderings = Orderings(table)
    assert orderings.rows.tolist() == [[0, NO_ROW, 1], [NO_ROW, 2, NO_ROW]]
    assert orderings.figures(table.columns["seav"]).instability.value is None
    assert table.columns["seav"].verdict(1) is Verdict.NO_SUCCESS


def test_splits_by_a_metadata_field_of_any_type(store):
    values = ["hot", 3, True, None, ["a"], "hot"]
    add(store, *(record(str(n), metadata={"o'ven": each}) for n, each in enumerate(values)))
    table = load_table(store, fields=["o'ven"])
    sizes = {value: len(part) for value, part in table.by("o'ven")}
    assert sizes == {"hot": 2, "3": 1, "true": 1, None: 1, '["a"]': 1}
    with pytest.raises(UsageError, match="Did you mean model"):
        load_table(store, fields=["modle"])


def test_samples_without_a_request_do_not_share_an_intent(store):
    add(store, *(record(str(n), {"m1": n % 2}, intent="" if n < 3 else "Tea?") for n in range(5)))
    table = load_table(store)
    assert len(np.unique(table.requests)) == 4
    assert request_asr(table, table.columns["m1"]).value == 2 / 4
