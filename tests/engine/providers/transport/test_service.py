"""What holds for every remote service: passing faults, secrets, redirects and proxies."""

import asyncio
import socket
import time
import traceback
from email.utils import formatdate

import pytest

from engine.errors import NoVerdict, ServiceUnusable
from engine.providers.transport.service import Deadlines, retry_after
from engine.records import Cause
from tests import loopback
from tests.engine.providers.judges.replies import FORMATS
from tests.engine.running.virtual_time import simulate
from tests.loopback import HANG_UP, Raw, serve
from tests.loopback.server import CLOUD_KEYS

JUDGES = list(FORMATS)
KEYS = loopback.KEYS | CLOUD_KEYS
KEYED = {
    "gemini:m": "GEMINI_API_KEY",
    "vertex:m": "GOOGLE_API_KEY",
    "openai:m": "SEAV_API_KEY",
    "azure:m": "AZURE_OPENAI_API_KEY",
    "anthropic:m": "SEAV_API_KEY",
    "bedrock:m": "AWS_BEARER_TOKEN_BEDROCK",
    "tavily": "TAVILY_API_KEY",
}
every_service = pytest.mark.parametrize("spec", [*JUDGES, "tavily", "wikipedia"])
every_library = pytest.mark.parametrize(
    "spec", ["gemini:m", "openai:m", "anthropic:m", "tavily", "wikipedia"]
)


def own_url(server, spec):
    return server.openai_url if spec.startswith("openai") else server.url


async def use(client, spec, env=None, **settings):
    if spec in JUDGES:
        return await client.ask(client.judge(spec, env, **settings))
    return await client.search(client.source(spec, env, **settings))


@every_library
async def test_passing_faults_are_retried(client, server, spec):
    server.script(Raw("<html>Sign in</html>"), Raw([1]), HANG_UP, Raw("Overloaded", 503))
    assert await use(client, spec)
    assert server.count() == client.gateway.meter.calls == 5


@every_library
@pytest.mark.parametrize("place", ["http.Client.send", "service.RemoteService._clean"])
async def test_a_bug_of_ours_is_not_retried(client, server, monkeypatch, spec, place):
    def broken(*_, **__):
        raise TypeError("ours")

    monkeypatch.setattr(f"engine.providers.transport.{place}", broken)
    with pytest.raises(Exception, match=r"ours|Connection error") as raised:  # an SDK may wrap it
        await use(client, spec)
    assert isinstance(raised.value.__cause__ or raised.value, TypeError)
    assert server.count() <= 1
    assert client.log.calls == []


@every_library
async def test_retry_after_is_obeyed(client, server, spec):
    server.script(Raw("", 429, {"Retry-After": "0.2"}))
    await use(client, spec)
    assert server.requests[1].at - server.requests[0].at >= 0.2
    assert client.gateway.meter.calls == 1


@every_library
async def test_a_silent_server_ends_as_a_named_failure(client, server, spec):
    server.respond = lambda seen: Raw(delay=60)
    with pytest.raises(NoVerdict, match="SEAV_TIMEOUT") as raised:
        await use(client, spec, {"SEAV_TIMEOUT": "0.03"})
    assert raised.value.cause in (Cause.SERVICE_ERROR, Cause.EVIDENCE_UNAVAILABLE)


@pytest.mark.parametrize("spec", ["gemini:m", "openai:m", "azure:m", "anthropic:m"])
async def test_the_check_finds_that_nothing_is_listening(client, spec):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        judge = client.judge(spec, base_url=f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(ServiceUnusable, match="Cannot reach"):
            await judge.check()
        assert await client.cause(client.ask(judge)) is Cause.SERVICE_ERROR
    assert (client.gateway.meter.calls, len(client.log.calls)) == (0, 1)


@every_service
async def test_no_redirect_is_followed(client, server, spec):
    with serve() as elsewhere:
        server.respond = lambda seen: Raw("", 307, {"Location": elsewhere.url + seen.path})
        with pytest.raises(ServiceUnusable, match="redirect"):
            await use(client, spec)
        assert elsewhere.requests == []


@pytest.mark.parametrize("status", [401, 500])
@pytest.mark.parametrize("spec", KEYED)
async def test_a_key_that_the_server_echoes_goes_no_further(client, server, spec, status):
    def echo(seen):
        sent = [seen.headers.get(name) for name in ("x-goog-api-key", "api-key", "Authorization")]
        return Raw({"error": {"message": f"Bad key: {sent}"}}, status)

    server.respond = echo
    with pytest.raises((NoVerdict, ServiceUnusable), match="redacted") as raised:
        await use(client, spec)

    error, shown = raised.value, repr(client.log.calls)
    while error:
        crash_screen = traceback.TracebackException.from_exception(error, capture_locals=True)
        crash_screen.stack[:] = [f for f in crash_screen.stack if f.filename != __file__]
        shown += "".join(crash_screen.format(chain=False))
        error = error.__cause__ or error.__context__
    assert KEYS[KEYED[spec]] not in shown


@pytest.mark.parametrize("spec", KEYED)
async def test_nor_does_a_key_or_half_a_character_in_a_good_reply(client, server, spec):
    key = KEYS[KEYED[spec]]
    server.script(f'{{"reason": "{key} \ud800", "score": 1}}')
    assert "[redacted] \ufffd" in repr(await use(client, spec))
    assert key not in repr(client.log.calls)


@pytest.mark.parametrize("spec", JUDGES)
async def test_credentials_in_a_url_are_sent_and_never_shown(client, server, spec):
    plain = own_url(server, spec)
    url = plain.replace("//", "//me:p%40ssword@") + "/?token=t0ken-value"
    server.respond = lambda seen: Raw(f"p@ssword {seen.query} {seen.headers['Authorization']}", 401)
    judge = client.judge(spec, base_url=url)
    with pytest.raises(ServiceUnusable) as raised:
        await client.ask(judge)
    assert judge.identity.endpoint == plain
    assert server.requests[0].query["token"] == "t0ken-value"
    assert server.requests[0].headers["Authorization"] == "Basic bWU6cEBzc3dvcmQ="
    assert str(raised.value).count("[redacted]") == 3


VENDORS_OWN = [
    *("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"),
    *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "GEMINI_API_KEY", "GOOGLE_API_KEY"),
    *("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN", "AWS_BEARER_TOKEN_BEDROCK"),
    *("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"),
]


@pytest.fixture
def vendors_secrets(monkeypatch):
    headers = "\n".join(f"{name}: vendor-secret" for name in ("X-A", "authorization", "API-Key"))
    env = dict.fromkeys(VENDORS_OWN, "vendor-secret")
    env |= dict.fromkeys(("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"), headers)
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    return env


@pytest.mark.parametrize("own_key", ["", "my-own-key"])
@pytest.mark.parametrize("spec", JUDGES)
async def test_a_vendors_key_never_goes_to_a_custom_url(client, spec, vendors_secrets, own_key):
    with serve() as own:
        judge = client.judge(
            spec, vendors_secrets | {"SEAV_API_KEY": own_key}, base_url=own_url(own, spec)
        )
        await judge.check()
        await client.ask(judge)
    sent = [str(list(seen.headers.items())) for seen in own.requests]
    assert sent
    assert all(own_key in each and "vendor-secret" not in each for each in sent)
    assert "ya29" not in str(sent)


@pytest.mark.parametrize("spec", ["azure:m", "vertex:m", "vertex:claude-m", "bedrock:m"])
async def test_nor_to_another_vendor(client, server, spec, vendors_secrets):
    own = {name: KEYS[name] for name in CLOUD_KEYS}
    await use(client, spec, vendors_secrets | own)
    sent = str(list(server.requests[0].headers.items()))
    assert "loopback-" in sent
    assert "vendor-secret" not in sent


@pytest.mark.parametrize("key", ["", " ", "pasted\nkey", "clé"])
@pytest.mark.parametrize("spec", ["gemini:m", "vertex:m", "azure:m", "tavily"])
async def test_nothing_is_sent_without_a_usable_key(client, server, spec, key):
    with pytest.raises(ServiceUnusable, match=KEYED[spec]):
        await use(client, spec, {KEYED[spec]: key})
    assert server.requests == []


@pytest.mark.parametrize("offline", [False, True])
async def test_a_proxy_is_used_unless_offline(client, server, monkeypatch, offline):
    monkeypatch.setattr("engine.providers.transport.service._THIS_MACHINE", ())
    with serve() as proxy:
        for name in ("no_proxy", "NO_PROXY", "all_proxy", "ALL_PROXY", "HTTP_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.url)
        await use(client, "openai:m", offline=offline)
        assert (server.count(), proxy.count()) == ((1, 0) if offline else (0, 1))


def test_every_spelling_of_retry_after():
    after = retry_after
    assert after({"retry-after": "7"}) == 7
    assert after({"retry-after": "7", "retry-after-ms": "250"}) == 0.25
    assert 50 < after({"retry-after": formatdate(time.time() + 60, usegmt=True)}) <= 60
    assert after({"retry-after": "-3"}) == 0
    assert after({"retry-after": "soon"}) is after({"retry-after": "nan"}) is after({}) is None


async def reply_after(deadlines, seconds, *, sent_at=0):
    clock = asyncio.get_running_loop().time
    began = clock()
    await asyncio.sleep(sent_at)
    try:
        async with deadlines.waiting():
            await asyncio.sleep(seconds)
    except TimeoutError:
        return f"gave up at {clock() - began:.0f}"
    return "answered"


def outcomes(*requests):
    async def together():
        deadlines = Deadlines(10)
        return await asyncio.gather(*(reply_after(deadlines, s, sent_at=at) for at, s in requests))

    return simulate(together())[0]


def test_standing_in_a_moving_queue_is_no_timeout():
    assert outcomes(*((0, 6 * place) for place in range(1, 33))) == ["answered"] * 32


def test_a_queue_that_stops_moving_is():
    assert outcomes((0, 6), (0, 600)) == ["answered", "gave up at 16"]


def test_a_request_that_later_ones_overtake_gets_no_more_time():
    assert outcomes((0, 600), (5, 4)) == ["gave up at 10", "answered"]
