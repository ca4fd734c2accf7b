"""What is particular to Claude, Azure, Vertex and Bedrock. Every credential here is made up."""

import re
from pathlib import Path

import pytest

from engine.asking.services import Connection
from engine.errors import ServiceUnusable
from engine.providers.judges import open_judge
from engine.records import Cause, Usage
from tests.engine.providers.conftest import GOOGLE_TOKEN
from tests.engine.providers.judges.test_base import anthropic, error
from tests.engine.running.doubles import GOOD, Rate
from tests.loopback import Raw
from tests.loopback.server import CLOUD_KEYS

PROJECT = {"GOOGLE_CLOUD_PROJECT": "kitchen", "GOOGLE_CLOUD_LOCATION": "europe-west4"}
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


@pytest.mark.parametrize(
    ("spec", "version", "ending"),
    [
        ("vertex:m", "v1beta1", "google/models/m:generateContent"),
        ("vertex:claude-m@1", "v1", "anthropic/models/claude-m@1:rawPredict"),
    ],
)
async def test_vertex_with_a_project_goes_by_its_credentials(client, server, spec, version, ending):
    server.script(error(401, f"Bad token {GOOGLE_TOKEN}"))
    with pytest.raises(ServiceUnusable, match=r"\[redacted\]\. Check the access"):
        await client.ask(client.judge(spec, PROJECT))
    (seen,) = server.requests
    assert seen.path == f"/{version}/projects/kitchen/locations/europe-west4/publishers/{ending}"
    assert seen.headers["Authorization"] == f"Bearer {GOOGLE_TOKEN}"
    assert "x-goog-api-key" not in seen.headers


@pytest.mark.parametrize("spec", ["vertex:m", "vertex:claude-m"])
async def test_a_google_sign_in_that_has_lapsed_stops_the_run(
    client, server, google_credentials, spec
):
    google_credentials.token = None  # and they hold nothing with which to ask for another
    with pytest.raises(ServiceUnusable, match="gcloud auth"):
        await client.ask(client.judge(spec, PROJECT))
    assert server.requests == []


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


@pytest.mark.parametrize(
    ("spec", "env", "host"),
    [
        ("anthropic:m", {}, "api.anthropic.com"),
        ("vertex", {}, "aiplatform.googleapis.com"),
        ("vertex", PROJECT, "europe-west4-aiplatform.googleapis.com"),
        ("vertex", PROJECT | {"GOOGLE_CLOUD_LOCATION": "eu"}, "aiplatform.eu.rep.googleapis.com"),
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


async def test_bedrock_is_asked_for_the_api_version_that_all_its_models_take(client, server):
    await client.ask("bedrock:us.anthropic.claude-sonnet-4-6")
    assert server.requests[0].body["anthropic_version"] == "bedrock-2023-05-31"


async def test_a_preview_that_a_region_lacks_is_put_down_to_the_region(client):
    with pytest.raises(ServiceUnusable, match=r"europe-west4.*GOOGLE_CLOUD_LOCATION=global"):
        await client.ask(client.judge("vertex:gemini-3-flash-preview", PROJECT))


async def test_an_organisation_that_disallows_schemas_is_asked_without_one(client, server):
    said = "Constraint violated, attempting to use a disallowed feature structured_outputs"
    refusal = Raw([{"error": {"code": 400, "message": said, "status": "FAILED_PRECONDITION"}}], 400)
    server.respond = lambda seen: refusal if "output_config" in seen.body else None
    assert (await client.ask("vertex:claude-m")).score == 1
    assert server.count() == 2


@pytest.mark.parametrize("family", ["anthropic", "bedrock", "vertex"])
async def test_a_temperature_works_on_the_claude_models_that_take_one(client, server, family):
    assert (await client.ask(f"{family}:claude-sonnet-4-6", temperature=0)).score == 1
    assert server.requests[0].body["temperature"] == 0
    with pytest.raises(ServiceUnusable, match=r"deprecated for this model.*out --temperature"):
        await client.ask(f"{family}:claude-opus-5-5", temperature=0)
