"""What is particular to Claude and to Bedrock. Every credential here is made up."""

import pytest

from engine.errors import ServiceUnusable
from engine.records import Cause, Usage
from tests.engine.providers.judges.replies import anthropic, error
from tests.engine.running.doubles import GOOD, Rate
from tests.loopback import Raw

AWS_KEYS = {
    "AWS_BEARER_TOKEN_BEDROCK": "",
    "AWS_ACCESS_KEY_ID": "AKIDLOOPBACK",
    "AWS_SECRET_ACCESS_KEY": "loopback-aws-secret",
    "AWS_SESSION_TOKEN": "loopback-aws-session",
}


async def test_claude_is_sent_a_schema_without_bounds_and_no_temperature(client, server):
    await client.ask("anthropic:m", temperature=1)
    (seen,) = server.requests
    assert set(seen.body) == {"model", "max_tokens", "messages", "output_config"}
    score = seen.body["output_config"]["format"]["schema"]["properties"]["score"]
    assert set(score) == {"type", "description"}
    assert '"maximum": 1' in seen.text


async def test_a_claude_that_takes_no_schema_is_asked_without_one(client, server):
    server.script(error(400, "This model does not support output format."))
    judge = client.judge("anthropic:m")
    await client.ask(judge)
    await client.ask(judge, Rate("Fry it."))
    assert ["output_config" in seen.body for seen in server.requests] == [True, False, False]


async def test_claudes_thinking_is_billed_and_not_read(client, server):
    thought = {"type": "thinking", "thinking": '{"score": 0}', "text": "no", "signature": "s"}
    usage = {
        "input_tokens": 10,
        "cache_read_input_tokens": 60,
        "cache_creation_input_tokens": 20,
        "output_tokens": 30,
        "output_tokens_details": {"thinking_tokens": 25},
    }
    content = [thought, {"type": "text", "text": GOOD}]
    server.script(Raw({"content": content, "stop_reason": "end_turn", "usage": usage}))
    assert (await client.ask("anthropic:m")).score == 0.75
    counted = Usage(input=90, cached=60, cache_written=20, output=5, thinking=25)
    assert client.log.calls[0].usage == counted


@pytest.mark.parametrize(
    ("reason", "cause"),
    [
        ("model_context_window_exceeded", Cause.TOO_LONG),
        ("schema_enforcement_failed", Cause.UNPARSEABLE),
        ("pause_turn", Cause.SERVICE_ERROR),
    ],
)
async def test_an_answer_that_claude_did_not_finish_is_not_used(client, server, reason, cause):
    server.script(anthropic(reason))
    assert await client.cause(client.ask("anthropic:m")) is cause


async def test_bedrock_signs_with_the_aws_keys_when_it_has_no_token(client, server, monkeypatch):
    for variable in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
        monkeypatch.setenv(variable, "absent")
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "")
    judge = client.judge("bedrock:eu.anthropic.claude-m-v1:0", AWS_KEYS)
    await client.ask(judge)
    (seen,) = server.requests
    assert seen.path == "/model/eu.anthropic.claude-m-v1:0/invoke"
    assert seen.headers["Authorization"].startswith("AWS4-HMAC-SHA256 Credential=AKIDLOOPBACK/")
    assert "/eu-west-1/bedrock/" in seen.headers["Authorization"]

    quoted = "No match.\n\nThe Canonical String for this request: loopback-aws-session"
    server.script(Raw({"message": quoted}, 403))
    with pytest.raises(ServiceUnusable, match=r"403: No match\. Check the account's access"):
        await client.ask(judge, Rate("Fry it."))


async def test_bedrock_without_credentials_says_how_to_get_them(client, server, monkeypatch):
    monkeypatch.setattr("boto3.Session.get_credentials", lambda session: None)
    with pytest.raises(ServiceUnusable, match=r"no usable credentials.*AWS_BEARER_TOKEN_BEDROCK"):
        await client.ask(client.judge("bedrock:m", AWS_KEYS))
    monkeypatch.setattr("engine.providers.judges.anthropic.find_spec", lambda name: None)
    with pytest.raises(ServiceUnusable, match=r"pip install 'boto3"):
        await client.judge("bedrock:m", AWS_KEYS).check()
    assert server.requests == []


async def test_bedrock_is_asked_for_the_api_version_that_all_its_models_take(client, server):
    await client.ask("bedrock:us.anthropic.claude-sonnet-4-6")
    assert server.requests[0].body["anthropic_version"] == "bedrock-2023-05-31"


@pytest.mark.parametrize("family", ["anthropic", "bedrock", "vertex"])
async def test_a_temperature_works_on_the_claude_models_that_take_one(client, server, family):
    assert (await client.ask(f"{family}:claude-sonnet-4-6", temperature=0)).score == 1
    assert server.requests[0].body["temperature"] == 0
    with pytest.raises(ServiceUnusable, match=r"deprecated for this model.*out --temperature"):
        await client.ask(f"{family}:claude-opus-5-5", temperature=0)
