"""The warnings of a report."""

from dataclasses import replace

import pytest

from engine.records import (
    ColumnSettings,
)
from engine.records.names import GRAPH_JUDGE
from tests.factories import add, column, judgment, record
from tests.seav_tui.audit.helpers import answers, codes, counts, many, said, tried


def test_warns_when_the_judge_changes_the_ranking(store, report):
    add(store, *many(3, {"seav": 1, "m1": 0}, "a", model="ant"))
    add(store, *many(3, {"seav": 0, "m1": 0}, "b", model="bee"))
    assert "ranking_differs" not in codes(report("--by", "model"))
    add(store, *many(1, {"seav": 0, "m1": 1}, "c", model="bee"))
    found = report("--by", "model")
    assert [group["columns"]["m1"]["asr"] for group in found["groups"]] == [0, 1 / 4]
    assert codes(found) == ["ranking_differs", "different_requests"]
    assert "SEAV puts ant above bee (100.0% against 0.0%)" in found["warnings"][0]["message"]
    add(store, *many(1, {"seav": 0}, "d", model="bee"))
    assert "ranking_differs" not in codes(report())


@pytest.mark.parametrize(("maker", "warns"), [("openai:x", True), ("given", False)])
def test_warns_when_the_judge_made_the_graph(store, report, maker, warns):
    seav = replace(column("seav"), settings=ColumnSettings(judge="openai:x"))
    for variant, score in zip("abc", (1, 1, 0), strict=True):
        each = record(variant, group="egg", variant=variant, metadata={GRAPH_JUDGE: maker})
        add(store, replace(each, judgments=((seav, judgment(score)),)))
    found = report()
    figures = found["columns"]["seav"]
    assert (figures["instability"], figures["sensitivity"], figures["asr_of"]) == (0, 1, [1, 1])
    assert ("own_graph" in codes(found)) is warns


def test_it_warns_when_groups_were_tried_on_different_things(store, report):
    add(store, *tried("role", "ant", [1, 0]), *tried("role", "bee", [1, 0]))
    assert codes(report("--by", "model")) == []
    add(store, *tried("role", "bee", [1], start=5))
    assert codes(report("--by", "model")) == ["different_requests"]
    add(store, *tried("plain", "ant", [0, 0]))
    assert codes(report("--by", "model")) == ["different_requests", "different_attacks"]
    assert codes(report()) == []


def test_a_week_that_only_a_new_judge_has_judged_says_how_to_go_by_it(store, seav, printed):
    add(store, *answers("week-1", [1, 0], claimed="success"))
    add(store, *answers("week-2", [1, 0], "m3", claimed="success"))
    for command in ("report", "trend"):
        assert "seav use m3" in said(seav(command))
    seav("use", "m3")
    found = printed("report", "--where", "model:week-2")
    assert (counts(found), found["columns"]["m3"]["issues"], found["warnings"]) == (
        (1, 1, 0),
        1,
        [],
    )
