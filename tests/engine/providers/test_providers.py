"""Opening a service by name. Nothing here makes a request."""

import subprocess
import sys

import pytest

from engine.asking.inquiry import JudgeSetup
from engine.asking.services import Connection
from engine.errors import ServiceUnusable, UsageError
from engine.providers.evidence import open_evidence
from engine.providers.judges import open_judge
from engine.running.calls import JudgeCall
from tests.engine.running.doubles import Rate

OWN_SERVER = "http://127.0.0.1:8000/v1"


def test_opening_imports_no_sdk_and_needs_no_key():
    script = """
import sys
from engine.providers.evidence import open_evidence
from engine.providers.judges import open_judge
from engine.asking.services import Connection
for spec in "gemini openai:m anthropic:m azure:m vertex:m vertex:claude-m bedrock:m local".split():
    open_judge(spec, Connection(base_url="http://127.0.0.1:8000"))
for spec in ("gemini:m", "tavily", "wikipedia"):
    open_evidence(spec, Connection())
print({"google.genai", "tavily", "httpx2", "torch", "openai", "anthropic", "boto3", "google.auth"}
       & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


async def test_openai_itself_needs_its_own_key(monkeypatch):
    monkeypatch.setattr("engine.providers.transport.service.RemoteService._client", None)
    with pytest.raises(ServiceUnusable, match="Set OPENAI_API_KEY"):
        await open_judge("openai:m", Connection(env={"SEAV_API_KEY": "not for OpenAI"})).check()


def test_the_base_url_is_the_judges_alone():
    connection = Connection(base_url=OWN_SERVER)
    assert open_judge("gemini", connection).identity.endpoint == OWN_SERVER
    assert open_evidence("gemini", connection).identity.endpoint.endswith(".googleapis.com")


def test_offline_allows_only_the_named_server():
    env = {"GOOGLE_GEMINI_BASE_URL": OWN_SERVER, "OPENAI_BASE_URL": OWN_SERVER}
    for spec in ("gemini", "openai:m"):
        with pytest.raises(UsageError, match="--offline"):
            open_judge(spec, Connection(env=env, offline=True))
    offline = Connection(base_url=OWN_SERVER, offline=True)
    for spec in ("gemini", "tavily", "wikipedia"):
        with pytest.raises(UsageError, match="corpus:PATH"):
            open_evidence(spec, offline)
    assert open_judge("openai:m", offline).identity.endpoint == OWN_SERVER
    assert open_evidence("none", offline) is None


@pytest.mark.parametrize(
    ("opener", "spec", "settings", "message"),
    [
        (open_judge, "gemeni", {}, "Did you mean gemini"),
        (open_judge, "bedrock", {"env": {"AWS_REGION": "eu-west-1"}}, "bedrock:MODEL"),
        (open_judge, "local:big", {}, "takes no model"),
        (open_judge, "gemini:a/b?c", {}, "not the name of a Gemini model"),
        (open_judge, "openai:m", {"base_url": "localhost:8000"}, "must look like"),
        (open_judge, "openai:m", {"base_url": "http://localhost:port"}, "must look like"),
        (open_judge, "openai:m", {"base_url": "http://[::1"}, "must look like"),
        (open_judge, "openai:m", {"env": {"SEAV_TIMEOUT": "soon"}}, "SEAV_TIMEOUT"),
        (open_judge, "openai:m", {"env": {"OPENAI_BASE_URL": OWN_SERVER}}, "--base-url"),
        (open_judge, "anthropic:m", {"env": {"ANTHROPIC_BASE_URL": OWN_SERVER}}, "--base-url"),
        (
            open_judge,
            "anthropic:m",
            {"request_fields": {"anthropic:m": {"output_config": 1}}},
            "table",
        ),
        (open_judge, "claude", {}, "anthropic:MODEL"),
        (open_judge, "azure", {"base_url": OWN_SERVER}, "azure:DEPLOYMENT"),
        (open_judge, "bedrock:m", {"env": {"AWS_REGION": "a.b/"}}, "AWS_REGION"),
        (
            open_judge,
            "bedrock:us.amazon.nova-pro-v1:0",
            {"env": {"AWS_REGION": "a"}},
            "Claude only",
        ),
        (open_judge, "vertex", {"env": {"GOOGLE_CLOUD_LOCATION": "a.b/"}}, "must look like"),
        (open_judge, "vertex", {"env": {"GOOGLE_CLOUD_LOCATION": "eu"}}, "GOOGLE_CLOUD_PROJECT"),
        (open_judge, "gemini", {"env": {"GOOGLE_GENAI_USE_VERTEXAI": "True"}}, "vertex:MODEL"),
        (open_evidence, "gemini", {"env": {"GOOGLE_GENAI_USE_ENTERPRISE": "1"}}, "other terms"),
        (open_judge, "gemini", {"effort": "max"}, "takes minimal, low"),
        (open_judge, "anthropic:m", {"effort": "none"}, "takes low"),
        (open_judge, "anthropic:m", {"tier": "flex"}, "no flex tier"),
        (open_evidence, "bing", {}, "corpus:PATH"),
        (open_evidence, "tavily:deep", {}, "Did you mean tavily"),
        (open_evidence, "wikipedia", {"env": {"SEAV_CONTACT": "a\nb"}}, "SEAV_CONTACT"),
    ],
)
def test_a_mistake_is_named(opener, spec, settings, message):
    with pytest.raises(UsageError, match=message):
        opener(spec, Connection(**settings))


@pytest.mark.parametrize(
    ("spec", "base_url", "key"),
    [
        ("gemini", None, "4291962d08a627ef617860c9ca3e7ac1"),
        ("openai:gpt-4o", None, "8c54808d5aa6a28f26c436c2cfb25618"),
        ("openai:m", "http://LOCALHOST:8000/v1/", "23dbba020d2207e2bf2908387604a995"),
    ],
)
@pytest.mark.parametrize("tier", ["standard", "flex"])
def test_a_call_keeps_the_key_that_the_first_release_stored_it_under(spec, base_url, key, tier):
    judge = open_judge(spec, Connection(base_url=base_url, tier=tier))
    assert JudgeCall(JudgeSetup(judge=judge), Rate(), repeat=1).call.key == key
