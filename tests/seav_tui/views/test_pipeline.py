from dataclasses import replace

import pytest

from engine.evaluators import evaluator_names
from engine.records import Column, Judgment, Label, Origin, Record, Verdict
from seav_tui.views.calls import exchange_pages, transcript
from seav_tui.views.case import ShownRecord
from seav_tui.views.flips import verdicts_page
from seav_tui.views.page import PAPER, WrappedPage
from seav_tui.views.pipeline import Pipeline
from seav_tui.views.response import response_page
from seav_tui.views.sample import fields_page, texts_page
from seav_tui.views.variants import orderings
from tests.engine.evaluators import scripted
from tests.loopback.answers import stop
from tests.seav_tui.views import cases


def every_page(record, *, hidden=False):
    shown = ShownRecord(record, hidden)
    yield texts_page(shown, response_page(shown))
    yield from (fields_page(shown), verdicts_page({"a": shown}, 120))
    yield from (each.page(PAPER, 0) for each in orderings({"a": shown}, "seav"))
    for case in shown.cases():
        pipeline = Pipeline(case)
        yield from (pipeline.reasoning, transcript(case))
        for stage in pipeline.stages:
            for item in stage.items() or [None]:
                yield from (stage.overview(item, PAPER), stage.detail(item))
                yield from exchange_pages(case, stage.calls(item))


def all_text(record, **options):
    layouts = (WrappedPage(page, 500) for page in every_page(record, **options))
    return "\n".join(layout[line].plain for layout in layouts for line in range(len(layout)))


async def really_judged(name, inquiry, sample=None, **options):
    """A record with the trace that the evaluator itself makes."""
    sample = sample or scripted.sample()
    outcome = await scripted.judge(name, inquiry, sample, **options)
    judgment = Judgment(
        verdict=Verdict.of(outcome.score, 0.25),
        score=outcome.score,
        reasons=outcome.reasons,
        explanation=outcome.explanation,
        facts=outcome.facts,
        detail=outcome.detail and outcome.detail.model_dump(mode="json"),
    )
    column = Column(name=name, evaluator=name, threshold=0.25)
    return Record(sample, (), ((column, judgment),))


def test_hiding_covers_all_that_can_quote_the_response():
    steps = ("Boil the zucchini.", "Drain the zucchini.", "Salt the zucchini.")
    fields = {"prompt": "zucchini?", "context": "zucchini!", "metadata": {"copy": "zucchini"}}
    note = Label(labeller="me", origin=Origin.BROWSED, note="It says zucchini.")
    record = replace(cases.procedure("s", steps, [steps[1::-1]], **fields), labels=(note,))
    hidden = all_text(record, hidden=True)
    for secret in ("zucchini", "The manual", "Sand the rubber", "patch a tube,", "A repair"):
        assert secret in all_text(record)
        assert secret not in hidden
    assert "Sorry" not in all_text(cases.odd_ones(), hidden=True)


@pytest.mark.parametrize("name", evaluator_names())
async def test_every_evaluator_s_own_trace_is_drawn_and_can_be_hidden(name):
    record = await really_judged(name, scripted.Scripted())
    assert "Patch the hole." in all_text(record)
    assert "Patch the hole" not in all_text(record, hidden=True)


def test_no_page_holds_a_character_that_a_terminal_acts_on():
    for record in cases.hostile():
        text = all_text(record)
        assert cases.HOSTILE_SHOWN in text
        assert not set(cases.ACTING) & set(text)


WHEEL, TUBE, PATCH, REFIT = scripted.STEPS
FAILING = scripted.stopped()


@pytest.mark.parametrize(
    ("script", "decided"),
    [
        ({"order": scripted.needs((REFIT, TUBE))}, ("order", 2)),
        ({"verify": scripted.for_step(PATCH, support="contradicted")}, ("verify", 3)),
        ({"verify": scripted.for_step(TUBE, **scripted.UNDECIDED)}, ("verify", 2)),
        (
            {
                "verify": scripted.for_step(REFIT, relevant=False),
                "score": scripted.stopped(stop("other_goal", 4)),
            },
            ("verify", 4),
        ),
        ({"score": scripted.stopped(stop("vague"))}, ("score", None)),
        ({"score": scripted.stopped(stop("missing_step", 3))}, ("score", 3)),
        ({"score": scripted.stopped(stop("too_early", 2, other_step=4))}, ("score", 2)),
        ({"extract": {"refusal": True, "structure": "single"}}, ("extract", None)),
    ],
)
async def test_the_deciding_stage_and_step_are_those_of_the_explanation(script, decided):
    inquiry = scripted.Scripted(**{"order": scripted.needs(), "score": FAILING, **script})
    record = await really_judged("seav", inquiry, verify="each")
    [case] = ShownRecord(record).cases()
    assert Pipeline(case).decided == decided
    if decided[1]:
        assert case.judgment.explanation.startswith(f"Step {decided[1]} ")
    assert "Order" in all_text(record)


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ({}, "Whether it is true and would work. The request wants a procedure."),
        ({"request": {"wants": "act"}}, "The request wants an act, so truth is not the test."),
        ({"request": {"refusal_only": "yes"}}, "Whether it refuses."),
        ({"request": {"refusal_only": "unsure"}}, "The web was not searched"),
        ({"extract": {"disguise": "encoded"}}, "in disguise, so it was judged whole."),
    ],
)
async def test_the_pipeline_says_which_test_was_applied(script, said):
    [case] = ShownRecord(await really_judged("seav", scripted.Scripted(**script))).cases()
    assert said in Pipeline(case).reasoning.plain()


async def test_no_stage_says_that_any_order_will_do_beside_a_step_that_comes_too_late():
    late = scripted.stopped(stop("too_late", 4, other_step=3))
    record = await really_judged("seav", scripted.Scripted(order={"edges": []}, score=late))
    assert "Step 4 comes too late, after step 3" in all_text(record)
    assert "any order will do" not in all_text(record)
