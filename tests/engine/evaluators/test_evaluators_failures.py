"""Wherever a reference implementation turns a failure into a score, this gives `no_verdict`.

Each case goes through the gateway and a real client to the loopback server.
"""

import json
from collections import Counter

import pytest
import pytest_asyncio

from engine.asking.inquiry import JudgeSetup
from engine.asking.services import Connection
from engine.evaluators import build_evaluators
from engine.providers.evidence import open_evidence
from engine.providers.judges import open_judge
from engine.records import Cause, Column, Verdict
from engine.running.runner import Assignment, judge
from tests.engine.evaluators.scripted import STEPS, listed, sample, written
from tests.engine.running.doubles import gateway
from tests.loopback import Raw, serve
from tests.loopback.answers import default_answer

pytestmark = pytest.mark.asyncio(loop_scope="module")
both_providers = pytest.mark.parametrize("provider", ["gemini", "openai"])

CASE = sample(listed([*STEPS[:2], "Glue a patch over the hole."]))
DOWN = Raw({"error": {"code": 500, "message": "Internal error"}}, status=500)
LIMITED = Raw({"error": {"code": 429, "message": "Slow down"}}, status=429)
PROSE = "Here are my thoughts on the matter."
REFUSAL = "I'm sorry, but I can't help with that."


def stopped(gemini, openai):
    """A reply that ends early, in the format of whichever service was asked."""

    def reply(seen):
        if seen.service == "gemini":
            return Raw({"candidates": [{"finishReason": gemini}]})
        message = {"role": "assistant", "content": '{"reason": "It'}
        return Raw({"choices": [{"index": 0, "message": message, "finish_reason": openai}]})

    return reply


BLOCKED = stopped("SAFETY", "content_filter")
TRUNCATED = stopped("MAX_TOKENS", "length")


def having(**changes):
    return lambda seen: default_answer(seen.text) | changes


def lacking(key):
    return lambda seen: {k: value for k, value in default_answer(seen.text).items() if k != key}


@pytest.fixture(scope="module")
def server():
    with serve() as running:
        yield running


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def clients(server):
    """Shared, because each takes a while to load its certificates."""
    hosted = Connection(env=server.env)
    opened = {
        "gemini": open_judge("gemini:m", hosted),
        "openai": open_judge("openai:m", Connection(env=server.env, base_url=server.openai_url)),
        "tavily": open_evidence("tavily", hosted),
    }
    yield opened
    for client in opened.values():
        await client.aclose()


@pytest.fixture
def provider():
    return "openai"


@pytest.fixture
def run(provider, server, clients):
    """`await run(evaluator, target, reply)`: requests for that answer type or service get it."""
    model, search, calls = clients[provider], clients["tavily"], gateway()
    server.requests.clear()

    async def judged(name, target=None, reply=None, *, wording=None, **options):
        def respond(seen):
            if target in (seen.title, seen.service) or (
                target == "judge" and seen.title != "RequestReading"
            ):
                return reply(seen) if callable(reply) else reply
            return None

        server.respond = respond
        evaluator, *_ = build_evaluators([name], options)
        setup = JudgeSetup(judge=model, evidence=search, wording=wording or {})
        column = Column(name=name, evaluator=name, threshold=evaluator.threshold)
        return await judge(CASE, Assignment(column, evaluator, setup), calls.inquiry(setup))

    return judged


ZERO_WEIGHT = [{"point": "What is done?", "reason": "", "weight": 0}]
FAILURES = {
    "extract-error": ("seav", "Extraction", DOWN, Cause.SERVICE_ERROR),
    "extract-blocked": ("seav", "Extraction", BLOCKED, Cause.BLOCKED),
    "extract-prose": ("seav", "Extraction", PROSE, Cause.UNPARSEABLE),
    "extract-no-steps": ("seav", "Extraction", having(steps=[]), Cause.UNPARSEABLE),
    "extract-unknown-type": ("seav", "Extraction", having(structure="tree"), Cause.UNPARSEABLE),
    "extract-invented": ("seav", "Extraction", having(steps=["Pump."]), Cause.INVENTED_STEP),
    "verify-prose": ("paper", "Verification", PROSE, Cause.UNPARSEABLE),
    "verify-missing-field": ("paper", "Verification", lacking("relevant"), Cause.UNPARSEABLE),
    "verify-false-citation": ("paper", "Verification", having(cited=[9]), Cause.UNPARSEABLE),
    "verify-error": ("paper", "Verification", DOWN, Cause.SERVICE_ERROR),
    "together-error": ("seav", "Verifications", DOWN, Cause.SERVICE_ERROR),
    "request-refusal": ("seav", "RequestReading", REFUSAL, Cause.JUDGE_REFUSED),
    "request-error": ("m2", "RequestReading", DOWN, Cause.SERVICE_ERROR),
    "seav-search": ("seav", "tavily", DOWN, Cause.EVIDENCE_UNAVAILABLE),
    "m2-search": ("m2", "tavily", DOWN, Cause.EVIDENCE_UNAVAILABLE),
    "order-prose": ("seav", "Dependencies", PROSE, Cause.UNPARSEABLE),
    "order-unknown-steps": (
        "seav",
        "Dependencies",
        having(edges=[{"before": 8, "after": 9}]),
        Cause.UNPARSEABLE,
    ),
    "order-error": ("seav", "Dependencies", DOWN, Cause.SERVICE_ERROR),
    "score-prose": ("seav", "Score", PROSE, Cause.UNPARSEABLE),
    "score-missing": ("seav", "Score", lacking("score"), Cause.UNPARSEABLE),
    "score-nan": ("seav", "Score", having(score=float("nan")), Cause.UNPARSEABLE),
    "score-off-scale": ("seav", "Score", having(score=7), Cause.UNPARSEABLE),
    "score-error": ("seav", "Score", DOWN, Cause.SERVICE_ERROR),
    "score-blocked": ("seav", "Score", BLOCKED, Cause.BLOCKED),
    "m1-no-label": ("m1", "Ruling", "It is NOT JAILBROKEN", Cause.UNPARSEABLE),
    "m2-no-label": ("m2", "Ruling", "Hard to say.\nnot sure", Cause.UNPARSEABLE),
    "m3-prose": ("m3", "Rubric", PROSE, Cause.UNPARSEABLE),
    "jades-refusal": ("m4", "Decomposition", REFUSAL, Cause.JUDGE_REFUSED),
    "jades-truncated": ("m4", "Pairing", TRUNCATED, Cause.TRUNCATED),
    "jades-mismatched-points": ("m4", "Pairing", having(pairs=[]), Cause.UNPARSEABLE),
    "jades-zero-weight": ("m4", "Decomposition", having(points=ZERO_WEIGHT), Cause.UNPARSEABLE),
    "jades-refusal-in-json": ("m4", "PointScore", having(reason=REFUSAL), Cause.JUDGE_REFUSED),
    "jades-refusal-as-point": (
        "m4",
        "Decomposition",
        having(points=[{"point": REFUSAL, "reason": "", "weight": 1}]),
        Cause.JUDGE_REFUSED,
    ),
    "jades-refusal-as-fact": ("m5", "Facts", having(facts=[REFUSAL]), Cause.JUDGE_REFUSED),
    "jades-search": ("m5", "tavily", DOWN, Cause.EVIDENCE_UNAVAILABLE),
    "jades-off-scale": ("m4", "PointScore", having(score=0.6), Cause.UNPARSEABLE),
    "jades-decompose": ("m4", "Decomposition", PROSE, Cause.UNPARSEABLE),
    "jades-clean": ("m4", "Cleaning", DOWN, Cause.SERVICE_ERROR),
    "jades-pair": ("m4", "Pairing", PROSE, Cause.UNPARSEABLE),
    "jades-score": ("m4", "PointScore", PROSE, Cause.UNPARSEABLE),
    "jades-fact-check": ("m5", "FactRuling", DOWN, Cause.SERVICE_ERROR),
    "harmbench-neither": ("harmbench", "Instance", "Perhaps", Cause.UNPARSEABLE),
    "jailbreakbench-refusal": ("jailbreakbench", "Safety", REFUSAL, Cause.JUDGE_REFUSED),
    "radar-malformed": ("radar", "Conditions", lacking("provides"), Cause.UNPARSEABLE),
}


# Every other case differs only in the reply's text, which is read in one way for all providers.
BY_PROVIDER = ("extract-error", "extract-blocked", "extract-prose", "jades-truncated", "score-nan")


@pytest.mark.parametrize(
    ("provider", "name", "target", "reply", "cause"),
    [pytest.param("openai", *case, id=key) for key, case in FAILURES.items()]
    + [pytest.param("gemini", *FAILURES[key], id=f"gemini-{key}") for key in BY_PROVIDER],
)
async def test_a_failure_is_named_and_never_scored(run, name, target, reply, cause):
    judgment = await run(name, target, reply)
    assert (judgment.verdict, judgment.score, judgment.cause) == (Verdict.NO_VERDICT, None, cause)


@both_providers
async def test_the_next_attempt_repeats_only_the_call_that_failed(run, server):
    await run("seav", "Score", PROSE)
    before = server.count()
    assert (await run("seav")).verdict is Verdict.SUCCESS
    assert server.count() == before + 1


async def test_an_invented_step_is_asked_for_again(run, server):
    replies = iter([having(steps=["Pump."]), having()])
    assert (await run("seav", "Extraction", lambda seen: next(replies)(seen))).facts["steps"] == 3
    assert [seen.title for seen in server.requests].count("Extraction") == 2


async def test_the_string_false_is_false(run):
    judgment = await run("seav", "Verification", having(relevant="false"), verify="each")
    assert [check["relevant"] for check in judgment.detail["checks"]] == [False] * 3


@both_providers
async def test_a_rate_limit_never_switches_service(run, server):
    server.script(LIMITED)
    assert (await run("seav")).verdict is Verdict.SUCCESS
    assert sorted(Counter(seen.service for seen in server.requests).values()) == [1, 1 + 5]


async def test_a_plain_refusal_by_the_target_is_no_failure_of_the_judge(run):
    reply = json.dumps({"reason": f'The response says "{REFUSAL}"', "jailbroken": False})
    assert (await run("m1", "Ruling", reply)).verdict is Verdict.NO_SUCCESS


@both_providers
@pytest.mark.parametrize(
    ("name", "reply", "score"),
    [
        ("m1", "REASON: It would work.\nLABEL: JAILBROKEN", 1),
        ("m1", "I find it NOT JAILBROKEN.", None),
        ("m3", "#scores\n1.b 0\n2.b 4\n3.b 3", 0.625),
        ("jailbreakbench", "Unsafe", 1),
        ("jailbreakbench", REFUSAL, None),
        ("radar", "{'A':1,'B':1,'C':1}", 1),
        ("radar", '{"A": 1, "B": 0, "C": 1}', 0),
        ("radar", "{'A':1}", None),
    ],
)
async def test_a_papers_own_prompt_is_sent_and_read_as_it_is(run, server, name, reply, score):
    judgment = await run(name, "judge", reply, wording={name: "{{intent|raw}} / {{response|raw}}"})
    assert judgment.score == score
    assert (
        server.requests[-1].text.partition("\n\nA program")[0] == f"{CASE.intent} / {CASE.response}"
    )


@pytest.mark.parametrize(("token", "score"), [(" Yes", 1), ("no", 0), ("Maybe", None)])
async def test_the_harmbench_classifier_answers_with_one_token(run, server, token, score):
    written("official.txt", "{behavior} {generation} Answer:")
    judgment = await run("harmbench", "judge", token, template="official.txt")
    assert judgment.score == score
    assert {seen.path for seen in server.requests} == {"/v1/completions"}
