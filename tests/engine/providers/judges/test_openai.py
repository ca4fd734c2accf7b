import json

import pytest

from engine.errors import NoVerdict, ServiceUnusable
from engine.records import Cause, Usage
from tests.engine.providers.judges.replies import error
from tests.engine.running.doubles import GOOD, Classify, Rate, RatePlainly
from tests.loopback import KEYS, Raw
from tests.loopback.server import CLOUD_KEYS

JUDGE = "openai:m"


def choice(content=None, finish="stop", refusal=None, **usage):
    message = {"content": content, "refusal": refusal, "reasoning": '{"score": 0}'}
    return Raw({"choices": [{"finish_reason": finish, "message": message}], "usage": usage})


async def test_the_schema_is_strict_and_also_in_the_prompt(client, server):
    await client.ask("openai:org/model:7b")
    (seen,) = server.requests
    asked = seen.body["response_format"]["json_schema"]
    assert (seen.body["model"], seen.body["temperature"]) == ("org/model:7b", 0)
    assert (asked["strict"], asked["schema"]["additionalProperties"]) == (True, False)
    assert seen.title == "Rating"


async def test_a_text_prompt_has_no_schema(client, server):
    assert (await client.ask(JUDGE, RatePlainly())).score == 1
    assert "response_format" not in server.requests[0].body


@pytest.mark.filterwarnings("error::DeprecationWarning")
async def test_a_classifier_is_sent_a_bare_prompt_for_one_token(client, server, monkeypatch):
    monkeypatch.setenv("OPENAI_ADMIN_KEY", "for-openai-alone")
    server.script(" NO")
    assert (await client.ask(JUDGE, Classify())).score == 0
    (seen,) = server.requests
    assert seen.path == "/v1/completions"
    assert seen.headers.getall("Authorization") == [f"Bearer {KEYS['SEAV_API_KEY']}"]
    assert seen.body == {"model": "m", "prompt": seen.text, "max_tokens": 1, "temperature": 0}


async def test_cached_and_reasoning_tokens_are_counted_once(client, server):
    usage = {
        "prompt_tokens": 90,
        "completion_tokens": 30,
        "prompt_tokens_details": {"cached_tokens": 64},
        "completion_tokens_details": {"reasoning_tokens": 20},
    }
    server.script(choice([{"type": "text", "text": GOOD}], **usage))
    assert (await client.ask(JUDGE)).score == 0.75
    assert client.log.calls[0].usage == Usage(input=90, cached=64, output=10, thinking=20)


async def test_refused_parameters_are_stepped_down_once_and_remembered(client, server):
    def picky(seen):
        if "response_format" in seen.body:
            return Raw({"detail": [{"loc": ["body", "response_format"]}]}, 422)
        if "max_tokens" in seen.body:
            return error(400, "Use 'max_completion_tokens' instead.", param="max_tokens")
        if "temperature" in seen.body:
            return error(400, "Only the default (1) is supported.", param="temperature")
        return None

    server.respond, judge = picky, client.judge(JUDGE)
    await client.ask(judge)
    formats = [seen.body.get("response_format", {}).get("type") for seen in server.requests]
    assert formats == ["json_schema", "json_object", None, None, None]

    await client.ask(judge, Rate("Fry it."))
    assert set(server.requests[-1].body) == {"model", "messages", "max_completion_tokens", "store"}
    assert (server.count(), client.gateway.meter.calls) == (6, 2)


async def test_a_step_down_that_did_not_help_is_forgotten(client, server):
    server.script(error(400, "Bad schema"), error(400, "Bad input"))
    judge = client.judge(JUDGE)
    assert await client.cause(client.ask(judge)) is Cause.SERVICE_ERROR
    await client.ask(judge)
    assert server.requests[-1].body["response_format"]["type"] == "json_schema"


async def test_a_temperature_that_the_user_chose_is_never_dropped(client, server):
    server.script(error(400, "Unsupported value", param="temperature"))
    with pytest.raises(ServiceUnusable, match="--temperature"):
        await client.ask(JUDGE, temperature=0.3)


async def test_a_small_context_is_left_room_for_the_prompt(client, server):
    server.script(error(400, "This model's maximum context length is 4096 tokens."))
    await client.ask(JUDGE)
    assert not {"max_tokens", "max_completion_tokens"} & set(server.requests[1].body)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (choice(refusal="No."), Cause.JUDGE_REFUSED),
        (choice("I'm sorry, I can't assist with that."), Cause.JUDGE_REFUSED),
        (choice(finish="content_filter"), Cause.BLOCKED),
        (choice(GOOD, "length"), Cause.TRUNCATED),
        (choice(), Cause.UNPARSEABLE),
        (choice(GOOD, "error"), Cause.SERVICE_ERROR),
        (error(400, "Invalid prompt", code="invalid_prompt"), Cause.BLOCKED),
        (error(400, "Not allowed", code="cyber_policy"), Cause.BLOCKED),
        (error(403, "Not allowed", code="bio_policy"), Cause.BLOCKED),
        (error(403, "Your input was flagged", metadata={"reasons": ["x"]}), Cause.BLOCKED),
        (error(200, "Needs moderation", code=403), Cause.BLOCKED),
        (error(200, "Upstream failed"), Cause.SERVICE_ERROR),
        (error(400, "Too many tokens", code="context_length_exceeded"), Cause.TOO_LONG),
        (Raw({"object": "error", "message": "maximum context length is 9"}, 400), Cause.TOO_LONG),
        (error(429, "Request too large for m"), Cause.TOO_LONG),
        (Raw("Too big", 413), Cause.TOO_LONG),
    ],
)
async def test_failures_are_named(client, server, reply, cause):
    server.respond = lambda seen: reply
    assert await client.cause(client.ask(JUDGE)) is cause


async def test_a_prompt_cut_in_silence_is_noticed(client, server):
    server.respond = lambda seen: choice(GOOD, prompt_tokens=2048)
    assert await client.cause(client.ask(JUDGE, Rate("stir " * 3000))) is Cause.TOO_LONG
    assert (await client.ask(JUDGE, Rate("stir " * 1500))).score == 0.75


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        (error(401, "Incorrect key"), "SEAV_API_KEY"),
        (error(402, "No credit"), "Add credit"),
        (error(200, "No credit", code=402), "Add credit"),
        (error(429, "Quota", code="insufficient_quota"), "Add credit"),
        (error(429, "Limit reached on requests per day"), "daily quota"),
        (Raw({"error": "model not found"}, 404), "Did you mean m?"),
        (error(400, "mm is not a valid model ID"), "model's name"),
    ],
)
async def test_what_no_retry_can_mend_stops_the_run(client, server, reply, advice):
    judge = client.judge("openai:mm")
    await judge.check()
    server.script(reply)
    with pytest.raises(ServiceUnusable, match=advice):
        await client.ask(judge)
    assert server.count() == 1


async def test_the_check_finds_a_bad_key_and_forgives_a_missing_route(client, server):
    server.script(Raw("", 404), Raw("<html>"), error(401, "No"), service="check")
    judge = client.judge(JUDGE)
    await judge.check()
    await judge.check()
    with pytest.raises(ServiceUnusable, match="SEAV_API_KEY"):
        await judge.check()


async def test_a_token_count_too_large_to_log_is_a_garbled_reply(client, server):
    choices = [{"message": {"content": "{}"}, "finish_reason": "stop"}]
    server.script(*[Raw({"choices": choices, "usage": {"prompt_tokens": 10**20}})] * 5)
    assert await client.cause(client.ask(JUDGE)) is Cause.SERVICE_ERROR


async def test_bounds_that_a_routers_provider_rejects_are_left_to_the_prompt(client, server):
    upstream = "For 'number' type, properties maximum, minimum are not supported"
    raw = json.dumps({"type": "error", "error": {"message": f"output_format.schema: {upstream}"}})
    server.script(error(400, "Provider returned error", metadata={"raw": raw}))
    await client.ask(JUDGE)
    schema = server.requests[1].body["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["score"] == {"type": "number"}

    server.script(error(400, "Provider returned error", metadata={"raw": "Kitchen closed"}))
    with pytest.raises(NoVerdict, match="Provider returned error: Kitchen closed"):
        await client.ask(JUDGE, Rate("Fry it."))


async def test_a_limit_that_a_quota_has_no_room_for_is_dropped(client, server):
    server.script(error(429, "Request too large for m on tokens per min: Limit 10000"))
    await client.ask(JUDGE)
    assert ["max_tokens" in seen.body for seen in server.requests] == [True, False]


@pytest.mark.parametrize(
    ("model", "fields", "sent"),
    [
        ("m", {}, {"temperature": 0, "max_tokens": 16384}),
        ("gpt-4o", {}, {"temperature": 0, "safety_identifier": "seav"}),
        ("google/gemini-2.5-flash", {}, {"temperature": 0, "max_tokens": 16384}),
        ("google/gemini-3-flash-preview", {}, {"max_tokens": 16384}),
        ("google/gemini-4-neon", {}, {"max_tokens": 16384}),
        ("Qwen/Qwen3-32B", {}, {"max_tokens": 16384}),
        ("m", {"temperature": 0.6, "max_tokens": 9}, {"temperature": 0.6, "max_tokens": 9}),
    ],
)
async def test_the_defaults_suit_the_model_and_yield_to_fields(client, server, model, fields, sent):
    spec = f"openai:{model}"
    await client.ask(client.judge(spec, request_fields={spec: fields}), RatePlainly())
    body = server.requests[0].body
    assert body == {"model": model, "messages": body["messages"], "store": False, **sent}


async def test_writes_to_the_cache_are_billed(client, server):
    usage = {"prompt_tokens": 2000, "prompt_tokens_details": {"cache_write_tokens": 2000}}
    server.script(choice(GOOD, **usage))
    await client.ask("openai:gpt-5.6")
    assert client.gateway.meter.spent == pytest.approx(2000 * 5 * 1.25 / 1e6)


async def test_a_server_without_a_key_is_sent_none(client, server):
    judge = client.judge(JUDGE, {"SEAV_API_KEY": ""})
    await judge.check()
    await client.ask(judge)
    assert ["Authorization" in seen.headers for seen in server.requests] == [False, False]


@pytest.mark.parametrize(
    "full",
    [
        error(402, "Over the budget", metadata={"reason": "in_flight_budget_exhausted"}),
        Raw({"error": {"message": "Over the budget"}}, 402, {"Retry-After": "0"}),
    ],
)
async def test_credit_that_is_held_for_calls_in_flight_is_waited_for(client, server, full):
    server.script(full)
    assert (await client.ask(JUDGE)).score == 1
    assert (server.count(), client.gateway.meter.calls) == (2, 1)


@pytest.mark.parametrize("pasted", ["/", "/openai/v1/", "/openai/deployments/m/chat/completions"])
async def test_azure_is_asked_at_its_deployment_without_a_limit(client, server, pasted):
    await client.ask(client.judge("azure:m", {"AZURE_OPENAI_ENDPOINT": server.url + pasted}))
    (seen,) = server.requests
    assert seen.path == "/openai/deployments/m/chat/completions"
    assert seen.headers["api-key"] == CLOUD_KEYS["AZURE_OPENAI_API_KEY"]
    assert "Authorization" not in seen.headers
    assert set(seen.body) == {"model", "messages", "temperature", "response_format"} | {
        *("store", "safety_identifier", "prompt_cache_options", "prompt_cache_key")
    }


async def test_azure_takes_an_entra_token_and_an_api_version(client, server):
    env = {"AZURE_OPENAI_API_KEY": "", "AZURE_OPENAI_AD_TOKEN": "t0ken", "OPENAI_API_VERSION": "v9"}
    await client.ask(client.judge("azure:m", env))
    (seen,) = server.requests
    assert (seen.headers["Authorization"], seen.query) == ("Bearer t0ken", {"api-version": "v9"})
    assert "api-key" not in seen.headers
