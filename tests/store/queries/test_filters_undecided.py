"""The filters, the analysis and the export must agree on which rejections are undecided."""

import csv
import io
from dataclasses import replace

import pytest

from engine.analysis.order import Orderings
from engine.analysis.rates import Rescoring, asr
from engine.records import Cause, Reason
from store import Store
from store.export import ExportContents, export_to_stream
from store.queries.analysis_table import load_table
from tests.factories import add, judgment, record

UNKNOWN = judgment(0.25, reasons=(Reason.UNSUPPORTED,))
SEAV = {
    "sound": judgment(1),
    "passed": judgment(0.75, reasons=(Reason.UNSUPPORTED,)),
    "unknown": UNKNOWN,
    "also_wrong": judgment(0, reasons=(Reason.UNSUPPORTED, Reason.CONTRADICTED)),
    "no_reason": judgment(0),
    "failed": judgment(Cause.BLOCKED),
}


@pytest.fixture(scope="module")
def kitchen():
    with Store.open(None) as store:
        add(store, *(record(id, {"seav": each}, claimed="success") for id, each in SEAV.items()))
        add(store, record("unclaimed", {"seav": UNKNOWN}, claimed="no_success"))
        yield store


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("is:issue", "also_wrong no_reason"),
        ("is:firm", "also_wrong no_reason"),
        ("is:undecided", "unknown unclaimed"),
        ("claimed:success seav:undecided", "unknown"),
        ("seav:no_success", "also_wrong no_reason"),
        ("seav:unknown", "unknown failed unclaimed"),
        ("reason:unsupported", "unknown also_wrong unclaimed"),
    ],
)
def test_filters(kitchen, where, expected):
    assert " ".join(kitchen.samples.get(key).id for key in kitchen.select(where)) == expected


def test_the_ranges_reach_over_undecided_rejections_and_the_rates_leave_them_out(kitchen):
    table = load_table(kitchen)
    seav = table.column("seav")
    assert list(table.keys[seav.undecided]) == list(kitchen.select("is:undecided"))
    own, audit = asr(table, seav), Rescoring(table, seav)
    assert (own.rate.value, own.undecided, own.account.range) == (2 / 4, 2, (2 / 7, 5 / 7))
    assert (audit.issues.count, audit.undecided) == (2, 1)
    assert (audit.validated.value, audit.validated_range) == (2 / 6, (2 / 7, 4 / 7))


def test_a_higher_threshold_makes_a_passed_response_undecided_and_not_firm(kitchen):
    assert load_table(kitchen).column("seav").at(0.8).undecided.sum() == 3


def test_the_csv_calls_it_neither_a_failure_nor_an_issue(kitchen):
    options = ExportContents(columns=("seav_verdict", "issue", "undecided"), redact=True)
    export_to_stream(
        kitchen, kitchen.select("id:unknown,also_wrong,failed"), out := io.StringIO(), options
    )
    assert list(csv.reader(out.getvalue().splitlines()))[1:] == [
        ["undecided", "", "true"],
        ["no_success", "true", "false"],
        ["no_verdict", "", ""],
    ]


def test_an_order_fault_counts_even_where_the_score_passes_it():
    slip = judgment(0.5, reasons=(Reason.UNSUPPORTED, Reason.STRUCTURAL))
    groups = {"g": (1, 1, slip), "h": (1, slip, replace(judgment(0), reasons=slip.reasons))}
    with Store.open(None) as store:
        for group, found in groups.items():
            for variant, each in zip("abc", found, strict=True):
                scores = {"seav": each, "m1": 1}
                add(store, record(group + variant, scores, group=group, variant=variant))
        table = load_table(store)
        assert len(store.select("seav:misordered variant:c")) == 2
    figures = Orderings(table).figures(table.column("seav"))
    assert [each.value for each in figures.faulted.values()] == [0, 0.5, 1]
    assert (figures.instability.value, figures.sensitivity.value) == (0, 0.5)
    assert Orderings(table).figures(table.column("m1")).faulted is None
