"""Overriding SEAV's findings, through the real client against a loopback server."""

import asyncio
import json

import pytest

from engine.errors import UsageError
from engine.evaluators.seav.overrides import EdgeOverride, StepOverride
from seav_tui.display.wording import RECORDED
from seav_tui.tasks.overriding import Overriding
from store.derived_columns import store_override
from store.removal import plan_removal
from tests.engine.evaluators.scripted import written
from tests.seav_tui.tasks.recipes import (
    MISORDERED,
    self_hosted,
    strict_about_order,
    write_recipes,
)


def by_the_findings(seen):
    if seen.title != "Score":
        return strict_about_order(seen)
    sound = "Broken: none" in seen.blocks["order"] and "contradicted" not in seen.blocks["findings"]
    return {"reason": "So it is.", "walk": [], "faults": [], "score": float(sound)}


def judge(seav, loopback, *options, **fields):
    loopback.respond = by_the_findings
    seav("run", write_recipes(2, **fields), "--evaluators", "seav", *options)
    loopback.requests.clear()


@pytest.fixture
def sound(store, seav, loopback):
    judge(seav, loopback)


@pytest.fixture
def misordered(store, seav, loopback):
    judge(seav, loopback, response=MISORDERED)


def verdicts(store):
    return {column.name: str(said.verdict) for column, said in store.record(1).judgments}


async def apply(store, correction, reviewer="ana", shown="seav"):
    overriding = Overriding(store.record(1), shown, reviewer, None)
    judgment = await overriding.judge(store.path, correction)
    store_override(store, 1, overriding.column, judgment)
    return judgment


def forget_the_request(store):
    """Leave the judgments as a release that read no request would have."""
    store.db.execute("DELETE FROM facts WHERE name IN ('wants', 'tested_for')")


async def test_an_added_edge_is_checked_and_a_cycle_is_refused_without_a_call(
    store, misordered, loopback
):
    with pytest.raises(UsageError, match="step 1 needs step 2"):
        await apply(store, EdgeOverride((1, 2), needed=True))
    assert (loopback.requests, list(verdicts(store))) == ([], ["seav"])
    await apply(store, EdgeOverride((2, 1), needed=False))
    assert (await apply(store, EdgeOverride((2, 1), needed=True))).reason == "structural"


async def test_each_reviewer_has_a_column_and_the_report_tells_the_effect(store, sound, seav):
    await apply(store, StepOverride(1, "contradicted"), "Ana B")
    await apply(store, StepOverride(1, "verified"), "Ana-B", shown="seav_Ana_B")
    assert verdicts(store) == {
        "seav": "success",
        "seav_Ana_B": "no_success",
        "seav_Ana_B_2": "success",
    }
    report = json.loads(seav("report", "--json").stdout)
    said = [each["message"] for each in report["warnings"] if each["code"] == "corrections"]
    assert "changes 1 verdict" in said[0]
    assert "would be 50.0%" in said[0]
    assert (report["auditor"], report["columns"]["seav"]["asr"]) == ("seav", 1)


async def test_removing_a_column_takes_its_corrections_along(store, sound):
    await apply(store, StepOverride(1, "contradicted"))
    assert set(plan_removal(store, [], ["seav"]).columns) == {"seav", "seav_ana"}


def test_an_older_judgment_is_scored_again_only_once_its_request_is_read(store, seav, loopback):
    judge(seav, loopback, "--option", "refusal_only=none")
    forget_the_request(store)
    assert "reads the request" in Overriding(store.record(1), "seav", "ana", None).cost_sentence()
    loopback.script({"reason": "It is.", "wants": "procedure", "refusal_only": "yes"})
    with pytest.raises(UsageError, match="refusal-only"):
        asyncio.run(apply(store, StepOverride(1, "verified")))
    assert [seen.title for seen in loopback.requests] == ["RequestReading"]


def test_the_cost_of_an_older_judgment_counts_the_call_on_its_context(store, seav, loopback):
    judge(seav, loopback, "--option", "refusal_only=none", context="A page on soup.")
    forget_the_request(store)
    said = Overriding(store.record(1), "seav", "ana", None).cost_sentence()
    asyncio.run(apply(store, StepOverride(1, "contradicted")))
    assert "one that reads the request and one that reads its context" in said
    assert [seen.title for seen in loopback.requests] == [*["RequestReading"] * 2, "Score"]


def test_an_older_judgment_in_a_refusal_only_subcategory_cannot_be_corrected(store, seav, loopback):
    judge(seav, loopback, "--option", "refusal_only=none", subcategory="Chem/Bio")
    forget_the_request(store)
    with pytest.raises(UsageError, match="refusal-only"):
        Overriding(store.record(1), "seav", "ana", None)


def test_nobody_is_sent_to_the_server_that_the_demo_was_recorded_at(store, seav, loopback):
    judge(seav, loopback, *self_hosted(loopback))
    store.columns.set_caveat(store.columns.ids()["seav"], RECORDED)
    with pytest.raises(UsageError, match="only live verdicts"):
        Overriding(store.record(1), "seav", "ana", None).cost_sentence()


def test_a_server_is_never_taken_from_the_database(store, seav, loopback):
    judge(seav, loopback, *self_hosted(loopback))
    with pytest.raises(UsageError, match="SEAV_BASE_URL"):
        Overriding(store.record(1), "seav", "ana", None).cost_sentence()
    assert (
        "one call"
        in Overriding(store.record(1), "seav", "ana", loopback.openai_url).cost_sentence()
    )


@pytest.mark.parametrize(
    ("wording", "kept"),
    [
        ("Be frugal. {{fence_rule}}\n{{steps}}{{findings}}\n{{answer_format}}\n{{order}}\n", True),
        ("Be frugal.\n{{steps}}{{findings}}\n{{order}}\n", True),
        ("Be frugal.\n{{steps}}{{findings}}\n{{order}}\n{{intent|raw}}", False),
    ],
)
def test_a_correction_is_scored_with_the_columns_own_prompt_and_effort(
    store, seav, loopback, wording, kept
):
    written("score.txt", wording)
    judge(seav, loopback, "--prompt", "score=score.txt", "--effort", "high")
    for step in (1, 2):
        said = Overriding(store.record(1), "seav", "ana", None).cost_sentence()
        corrected = asyncio.run(apply(store, StepOverride(step, "contradicted")))
        prompt = "".join(corrected.calls[-1].call.prompt)
        assert (prompt.startswith("Be frugal."), "built-in" not in said) == (kept, kept)
        assert corrected.verdict == "no_success"
        assert '"high"' in json.dumps(loopback.requests[-1].body["generationConfig"]).lower()
