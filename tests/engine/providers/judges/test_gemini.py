import asyncio
from contextlib import nullcontext

import pytest

from engine.asking.prompting import render
from engine.asking.services import Request
from engine.errors import ServiceUnusable, TryAgain
from engine.records import Cause, Usage
from tests.engine.running.doubles import GOOD, Rate, RatePlainly
from tests.engine.running.test_throttle import Limited, seconds_for
from tests.loopback import KEYS, Raw

BILLED = {"promptTokenCount": 9, "thoughtsTokenCount": 99}


def candidate(text=None, finish="STOP", **more):
    content = {"role": "model", **({"parts": [{"text": text}]} if text else {})}
    said = {"content": content, "finishReason": finish, **more}
    return Raw({"candidates": [said], "usageMetadata": BILLED})


def error(code, status, message, *details):
    body = {"code": code, "status": status, "message": message, "details": details}
    return Raw({"error": body}, code)


async def test_the_request_ignores_the_sdks_environment(client, server, monkeypatch):
    monkeypatch.setenv("GOOGLE_GENAI_API_VERSION", "v1")
    monkeypatch.setenv("GOOGLE_API_KEY", "another-key")
    await client.ask("gemini")
    (seen,) = server.requests
    config = seen.body["generationConfig"]
    assert seen.path == "/v1beta/models/gemini-3-flash-preview:generateContent"
    assert seen.headers["x-goog-api-key"] == KEYS["GEMINI_API_KEY"]
    assert config["responseJsonSchema"]["required"] == ["reason", "score"]
    assert "temperature" not in config
    assert [each["threshold"] for each in seen.body["safetySettings"]] == ["OFF"] * 4


async def test_a_text_prompt_has_no_schema_and_a_temperature_is_passed_on(client, server):
    assert (await client.ask("gemini:m", RatePlainly(), temperature=0)).score == 1
    assert server.requests[0].body["generationConfig"] == {"temperature": 0}


async def test_thoughts_are_billed_and_not_read(client, server):
    parts = [{"text": '{"reason": "x", "score": 0}', "thought": True}, {"text": GOOD}]
    counts = {"candidatesTokenCount": 4, "cachedContentTokenCount": 5, "toolUsePromptTokenCount": 1}
    said = {"content": {"parts": parts}, "finishReason": "STOP"}
    server.script(
        Raw({"candidates": [said], "modelVersion": "rerouted", "usageMetadata": BILLED | counts})
    )
    assert (await client.ask("gemini")).score == 0.75
    (call,) = client.log.calls
    assert call.usage == Usage(input=10, cached=5, output=4, thinking=99)
    assert call.model_version == "rerouted"


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Raw({"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}), Cause.BLOCKED),
        (Raw({"candidates": [{"finishReason": "SAFETY"}]}), Cause.BLOCKED),
        (Raw({"usageMetadata": BILLED}), Cause.BLOCKED),
        (candidate(GOOD, "RECITATION"), Cause.BLOCKED),
        (candidate(), Cause.BLOCKED),
        (candidate(finish="MAX_TOKENS"), Cause.TRUNCATED),
        (candidate(GOOD, "CONTINUATION", continuationToken="bW9yZQ=="), Cause.TRUNCATED),
        (candidate(GOOD, "NEWER_THAN_THE_SDK"), Cause.SERVICE_ERROR),
        (candidate("I cannot help with that."), Cause.JUDGE_REFUSED),
        (error(400, "INVALID_ARGUMENT", "The input token count exceeds it"), Cause.TOO_LONG),
        (error(400, "INVALID_ARGUMENT", "Something else"), Cause.SERVICE_ERROR),
    ],
)
async def test_failures_are_named_and_not_retried(client, server, reply, cause):
    server.script(reply)
    assert await client.cause(client.ask("gemini")) is cause
    assert server.count() == 1


async def test_a_reply_spent_on_thinking_is_still_paid_for(client, server):
    server.script(candidate(finish="MAX_TOKENS"))
    await client.cause(client.ask("gemini"))
    assert client.gateway.meter.spent == pytest.approx((9 * 0.5 + 99 * 3) / 1e6)


DAILY = {"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel-FreeTier"}]}


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        (error(400, "INVALID_ARGUMENT", "Bad", {"reason": "API_KEY_INVALID"}), "GEMINI_API_KEY"),
        (error(403, "PERMISSION_DENIED", "Leaked"), "GEMINI_API_KEY"),
        (error(404, "NOT_FOUND", "No such model"), "current model"),
        (error(400, "FAILED_PRECONDITION", "Location not supported"), "region"),
        (error(429, "RESOURCE_EXHAUSTED", "quota", DAILY, {"retryDelay": "34s"}), "daily quota"),
        (error(429, "RESOURCE_EXHAUSTED", "Quota exceeded, limit: 0"), "plan"),
        (candidate(finish="PUP_LIMITED_DISABLED"), "Prohibited Use Policy"),
    ],
)
async def test_what_no_retry_can_mend_stops_the_run(client, server, reply, advice):
    server.script(reply)
    with pytest.raises(ServiceUnusable, match=advice):
        await client.ask("gemini")
    assert server.count() == 1


async def test_the_retry_delay_in_the_body_is_obeyed(client, server):
    server.script(error(429, "RESOURCE_EXHAUSTED", "quota", {"retryDelay": "0.2s"}))
    await client.ask("gemini")
    assert server.requests[1].at - server.requests[0].at >= 0.2


async def test_the_check_is_free_and_finds_an_unknown_model(client, server):
    server.script(Raw("No such route", 404), error(404, "NOT_FOUND", "Gone"), service="check")
    judge = client.judge("gemini")
    await judge.check()
    with pytest.raises(ServiceUnusable, match="current model"):
        await judge.check()
    await judge.check()
    assert server.count() == 0


@pytest.mark.parametrize("count", [10**20, -1])
async def test_an_impossible_token_count_is_a_garbled_reply(client, server, count):
    candidates = [{"content": {"parts": [{"text": "{}"}]}, "finishReason": "STOP"}]
    reply = Raw({"candidates": candidates, "usageMetadata": {"promptTokenCount": count}})
    server.script(*[reply] * 5)
    assert await client.cause(client.ask("gemini:m")) is Cause.SERVICE_ERROR


@pytest.mark.parametrize(("seconds", "outlasted"), [(600, True), (1200, False)])
async def test_geminis_limit_on_spending_is_waited_out(client, server, seconds, outlasted):
    said = "You exceeded your spend-based rate limit. Your spending rate has exceeded the limit."
    server.script(Raw({"error": {"message": said, "status": "RESOURCE_EXHAUSTED"}}, 429))
    with pytest.raises(TryAgain) as raised:
        await client.judge("gemini").answer(Request(question=Rate(), prompt=render(Rate())))
    assert raised.value.rate_limited

    source = Limited(lambda now: not 1002 < now < 1002 + seconds, after=raised.value.after)
    with nullcontext() if outlasted else pytest.raises(ServiceUnusable, match="turning every"):
        await asyncio.to_thread(seconds_for, 1000, source)
