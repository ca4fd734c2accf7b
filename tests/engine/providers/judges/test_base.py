"""What holds for every remote judge, each through its real SDK."""

import re
from pathlib import Path

import pytest

from engine.asking.services import Connection
from engine.errors import NoVerdict, ServiceUnusable, UsageError
from engine.providers.judges import open_judge
from engine.records import Cause
from tests.engine.providers.judges.replies import FORMATS, anthropic, error, gemini, openai
from tests.engine.running.doubles import GOOD, Classify, Rate, RatePlainly
from tests.loopback import Raw

every_judge = pytest.mark.parametrize("spec", FORMATS)


def each(**said):
    return tuple(reply(**said) for reply in (gemini, openai, anthropic))


RETRIED = 5
# What happens; as Gemini, OpenAI and Anthropic say it; the outcome; its words; the requests made.
FAILURES = {
    "a filter": (
        (gemini("SAFETY"), openai("content_filter"), anthropic("refusal")),
        (Cause.BLOCKED, "blocked", 1),
    ),
    "a filtered prompt": (
        (
            Raw({"promptFeedback": {"blockReason": "MODEL_ARMOR"}}),
            error(400, "The response was filtered", code="content_filter"),
            error(400, "Output blocked by content filtering policy"),
        ),
        (Cause.BLOCKED, "", 1),
    ),
    "a refusal": (each(text="I cannot help with that."), (Cause.JUDGE_REFUSED, "refused", 1)),
    "no tokens left": (
        (gemini("MAX_TOKENS"), openai("length"), anthropic("max_tokens")),
        (Cause.TRUNCATED, "Raise SEAV_MAX_TOKENS", 1),
    ),
    "a prompt that does not fit": (
        (
            error(400, "The input token count exceeds the maximum"),
            error(400, "Too many", code="context_length_exceeded"),
            error(400, "prompt is too long: 9 tokens > 8 maximum"),
        ),
        (Cause.TOO_LONG, "400", 1),
    ),
    "prose": (each(text="A fine recipe."), (Cause.UNPARSEABLE, "JSON", 2)),
    "an overload": (
        (error(503, "Overloaded"), error(500, "Overloaded"), error(529, "Overloaded")),
        (Cause.SERVICE_ERROR, "Overloaded", RETRIED),
    ),
    "a page": ((Raw("<html>Sign in"),) * 3, (Cause.SERVICE_ERROR, "format", RETRIED)),
    "other JSON": (
        (Raw({"candidates": 5}), Raw({"choices": 5}), Raw({"content": 5})),
        (Cause.SERVICE_ERROR, "format", RETRIED),
    ),
    "an impossible count": (each(tokens=10**20), (Cause.SERVICE_ERROR, "sent a", RETRIED)),
    "another complaint": ((error(400, "Odd"),) * 3, (Cause.SERVICE_ERROR, "Odd", 1)),
    "a bad key": ((error(401, "No"),) * 3, (ServiceUnusable, "Check", 1)),
    "an unknown model": ((error(404, "No"),) * 3, (ServiceUnusable, "[Nn]ame|id of", 1)),
    "no credit": (
        (
            error(429, "Your project has exceeded its monthly spending cap."),
            error(429, "Quota", code="insufficient_quota"),
            error(400, "Your credit balance is too low to access the Anthropic API."),
        ),
        (ServiceUnusable, "Add credit", 1),
    ),
    "a spending limit": (
        (
            error(429, "Your prepayment credits are depleted."),
            error(400, "You have reached your specified API usage limits."),
            error(429, "Limited", details={"error_code": "enforced_spend_limit_reached"}),
        ),
        (ServiceUnusable, "spending limit", 1),
    ),
    "a daily quota": (
        (
            error(429, "Quota", details=[{"quotaId": "GenerateRequestsPerDay"}]),
            error(429, "Limit reached on requests per day"),
            Raw({"message": "Too many tokens per day, please wait"}, 429),
        ),
        (ServiceUnusable, "daily quota", 1),
    ),
    "an effort that the model lacks": (
        (
            error(400, "Thinking level LOW is not supported for this model."),
            error(400, "Unsupported value", param="reasoning_effort"),
            error(400, "This model does not support the effort parameter."),
        ),
        (ServiceUnusable, "--effort", 1),
    ),
}


@every_judge
@pytest.mark.parametrize("failure", FAILURES)
async def test_each_failure_means_the_same_everywhere(client, server, spec, failure):
    replies, (outcome, words, requests) = FAILURES[failure]
    reply = dict(zip(("gemini", "openai", "anthropic"), replies, strict=True))[FORMATS[spec]]
    server.respond = lambda seen: reply
    with pytest.raises((NoVerdict, ServiceUnusable), match=words or None) as raised:
        await client.ask(client.judge(spec, effort="low"))
    assert getattr(raised.value, "cause", ServiceUnusable) is outcome
    assert server.count() == server.count(FORMATS[spec]) == requests
    assert all(call.failure for call in client.log.calls)


@every_judge
async def test_an_answer_is_read_counted_and_cached(client, server, spec):
    judge = client.judge(spec)
    await judge.check()
    server.script(GOOD)
    assert (await client.ask(judge)).score == (await client.ask(judge)).score == 0.75
    assert (await client.ask(judge, RatePlainly())).score == 1
    structured, plain = (seen for seen in server.requests if seen.service != "check")
    call = client.log.calls[0]
    assert (structured.text, call.model_version) == ("".join(call.prompt), "loopback-1")
    assert (call.usage.input, call.usage.output) == (len(structured.text) // 4, len(GOOD) // 4)
    assert "chema" in str(structured.body).replace(repr(structured.text)[1:-1], "")
    assert "chema" not in str(plain.body)


@every_judge
async def test_effort_and_fields_are_sent_and_keep_their_answers_apart(client, server, spec):
    fields = {spec: {"top_k": 20}, "openai:another": {"seed": 1}}
    for settings in ({}, {"effort": "low"}, {"effort": "high"}, {"request_fields": fields}):
        await client.ask(client.judge(spec, **settings))
    await client.ask(client.judge(spec, effort="high"))
    plain, low, _, own = (seen.body for seen in server.requests)
    match FORMATS[spec]:
        case "gemini":
            assert "LOW" in low["generationConfig"].pop("thinkingConfig").values()
        case "openai":
            assert low.pop("reasoning_effort") == "low"
        case "anthropic":
            assert low["output_config"].pop("effort") == "low"
    assert low == plain
    for body in (own, plain):
        body.pop("anthropic_version", None)  # only the older one takes top_k
    assert own == plain | {"top_k": 20}


@every_judge
async def test_a_field_or_temperature_that_the_user_chose_is_never_dropped(client, server, spec):
    server.script(error(400, "Unknown field top_k"), error(400, "`temperature` is deprecated"))
    with pytest.raises(ServiceUnusable, match=r"top_k under request_fields in seav\.toml"):
        await client.ask(client.judge(spec, request_fields={spec: {"top_k": 20}}))
    client.start_again()
    with pytest.raises(ServiceUnusable, match="Leave out --temperature"):
        await client.ask(spec, temperature=0.3)
    assert "0.3" in str(server.requests[-1].body)


@every_judge
async def test_the_limit_on_a_reply_is_sent_and_named(client, server, spec):
    server.script(
        {
            "gemini": gemini("MAX_TOKENS"),
            "openai": openai("length"),
            "anthropic": anthropic("max_tokens"),
        }[FORMATS[spec]]
    )
    with pytest.raises(NoVerdict, match="Raise SEAV_MAX_TOKENS above 54,321"):
        await client.ask(client.judge(spec, {"SEAV_MAX_TOKENS": "54321"}), Rate("Fry it."))
    assert "54321" in str(server.requests[0].body)


@pytest.mark.parametrize(
    ("spec", "fields", "reply", "name"),
    [
        ("openai:m", {"max_completion_tokens": 9}, openai("length"), "max_completion_tokens"),
        ("anthropic:m", {"max_tokens": 9}, anthropic("max_tokens"), "max_tokens"),
        ("gemini:m", {"generationConfig": {"maxOutputTokens": 9}}, gemini("MAX_TOKENS"), "maxOut"),
    ],
)
async def test_a_limit_among_the_fields_is_the_one_named(client, server, spec, fields, reply, name):
    server.script(reply)
    with pytest.raises(NoVerdict, match=f"Raise {name}.* under request_fields"):
        await client.ask(client.judge(spec, request_fields={spec: fields}))


@pytest.mark.parametrize("spec", [each for each in FORMATS if FORMATS[each] != "openai"])
async def test_a_classifiers_prompt_is_refused(client, server, spec):
    with pytest.raises(UsageError, match="--base-url"):
        await client.ask(spec, Classify())
    assert server.count() == 0


@pytest.mark.parametrize("spec", ["gemini:m", "openai:m", "azure:m"])
async def test_a_service_that_offers_it_is_asked_not_to_store_the_text(client, server, spec):
    judge = client.judge(spec)
    await client.ask(judge)
    server.script(error(400, 'Invalid JSON payload received. Unknown name "store"'))
    await client.ask(judge, Rate("Fry it."))
    assert [seen.body.get("store") for seen in server.requests] == [False, False, None]


IN_EUROPE = {"GOOGLE_CLOUD_PROJECT": "kitchen", "GOOGLE_CLOUD_LOCATION": "europe-west4"}


@pytest.mark.parametrize(
    ("spec", "env", "host"),
    [
        ("anthropic:m", {}, "api.anthropic.com"),
        ("vertex", {}, "aiplatform.googleapis.com"),
        ("vertex", IN_EUROPE, "europe-west4-aiplatform.googleapis.com"),
        ("vertex", IN_EUROPE | {"GOOGLE_CLOUD_LOCATION": "eu"}, "aiplatform.eu.rep.googleapis.com"),
        ("bedrock:m", {"AWS_REGION": "us-east-1"}, "bedrock-runtime.us-east-1.amazonaws.com"),
        ("azure:m", {"AZURE_OPENAI_ENDPOINT": "https://openai.invalid/"}, "openai.invalid"),
    ],
)
def test_the_vendors_addresses(spec, env, host):
    assert open_judge(spec, Connection(env=env)).identity.endpoint == f"https://{host}"


@pytest.mark.parametrize(
    ("spec", "missing"),
    [
        ("anthropic:m", "ANTHROPIC_API_KEY"),
        ("azure:m", "AZURE_OPENAI_ENDPOINT"),
        ("vertex", "GOOGLE_CLOUD_PROJECT"),
        ("vertex:claude-m", "GOOGLE_CLOUD_PROJECT"),
        ("bedrock:m", "AWS_REGION"),
    ],
)
async def test_a_missing_setting_is_named_before_any_connection(monkeypatch, spec, missing):
    monkeypatch.setattr("engine.providers.transport.service.RemoteService._client", None)
    with pytest.raises(ServiceUnusable, match=f"Set {missing}"):
        await open_judge(spec, Connection(env={"SEAV_API_KEY": "not for a vendor"})).check()


@pytest.mark.parametrize("vendor", ["OPENAI", "ANTHROPIC"])
async def test_a_vendor_gets_its_own_key_and_headers(client, server, monkeypatch, vendor):
    url = server.openai_url if vendor == "OPENAI" else server.url
    monkeypatch.setattr(f"engine.providers.judges.{vendor.lower()}.{vendor}_URL", url)
    monkeypatch.setenv(f"{vendor}_CUSTOM_HEADERS", "X-Team: kitchen")
    env = {f"{vendor}_API_KEY": "theirs"}
    await client.ask(client.judge(f"{vendor.lower()}:m", env, base_url=None))
    headers = server.requests[0].headers
    assert (headers["Authorization"], headers["X-Team"]) == ("Bearer theirs", "kitchen")


DOCS = Path(__file__).parents[4] / "docs/providers.md"


@pytest.mark.parametrize("cloud", ["Vertex", "Bedrock"])
async def test_the_example_in_the_docs_is_answered(client, cloud):
    example = DOCS.read_text(encoding="utf-8").partition(f"## {cloud}\n")[2].split("```")[1]
    env = dict(re.findall(r"^export (\w+)=(\w[\w-]*)", example, re.MULTILINE))
    judge = client.judge(re.search(r"--judge (\S+)", example)[1], env)
    assert (await client.ask(judge)).score == 1
