"""What holds for every remote service: passing faults, secrets, redirects and proxies."""

import socket
import traceback

import pytest

from engine.errors import NoVerdict, ServiceUnusable
from engine.records import Cause
from tests.loopback import HANG_UP, KEYS, Raw, serve

JUDGES = ["gemini", "openai:m"]
KEYED = {"gemini": "GEMINI_API_KEY", "openai:m": "SEAV_API_KEY", "tavily": "TAVILY_API_KEY"}
every_service = pytest.mark.parametrize("spec", [*KEYED, "wikipedia"])


async def use(client, spec, env=None, **settings):
    if spec in JUDGES:
        return await client.ask(client.judge(spec, env, **settings))
    return await client.search(client.source(spec, env, **settings))


@every_service
async def test_passing_faults_are_retried(client, server, spec):
    server.script(Raw("<html>Sign in</html>"), Raw([1]), HANG_UP, Raw("Overloaded", 503))
    assert await use(client, spec)
    assert server.count() == client.gateway.meter.calls == 5


@every_service
@pytest.mark.parametrize("place", ["http.Client.send", "endpoint.Endpoint.clean"])
async def test_a_bug_of_ours_is_not_retried(client, server, monkeypatch, spec, place):
    def broken(*_, **__):
        raise TypeError("ours")

    monkeypatch.setattr(f"engine.providers.transport.{place}", broken)
    with pytest.raises(TypeError, match="ours"):
        await use(client, spec)
    assert server.count() <= 1
    assert client.log.calls == []


@every_service
async def test_retry_after_is_obeyed(client, server, spec):
    server.script(Raw("", 429, {"Retry-After": "0.2"}))
    await use(client, spec)
    assert server.requests[1].at - server.requests[0].at >= 0.2
    assert client.gateway.meter.calls == 1


@every_service
async def test_a_silent_server_ends_as_a_named_failure(client, server, spec):
    server.respond = lambda seen: Raw(delay=60)
    with pytest.raises(NoVerdict, match="SEAV_TIMEOUT") as raised:
        await use(client, spec, {"SEAV_TIMEOUT": "0.03"})
    assert raised.value.cause in (Cause.SERVICE_ERROR, Cause.EVIDENCE_UNAVAILABLE)


@pytest.mark.parametrize("spec", JUDGES)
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


@pytest.mark.parametrize("status", [400, 401, 500])
@pytest.mark.parametrize("spec", KEYED)
async def test_a_key_that_the_server_echoes_goes_no_further(client, server, spec, status):
    def echo(seen):
        sent = seen.headers.get("x-goog-api-key") or seen.headers["Authorization"]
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
    plain = server.url if spec == "gemini" else server.openai_url
    url = plain.replace("//", "//me:p%40ssword@") + "/?token=t0ken-value"
    server.respond = lambda seen: Raw(f"p@ssword {seen.query} {seen.headers['Authorization']}", 401)
    judge = client.judge(spec, base_url=url)
    with pytest.raises(ServiceUnusable) as raised:
        await client.ask(judge)
    assert judge.identity.endpoint == plain
    assert server.requests[0].query == {"token": "t0ken-value"}
    assert server.requests[0].headers["Authorization"] == "Basic bWU6cEBzc3dvcmQ="
    assert str(raised.value).count("[redacted]") == 3


@pytest.mark.parametrize("spec", JUDGES)
async def test_a_vendors_key_never_goes_to_a_custom_url(client, server, spec, monkeypatch):
    theirs = ["OPENAI_API_KEY", "OPENAI_ORG_ID", "GEMINI_API_KEY", "GOOGLE_API_KEY"]
    env = dict.fromkeys(theirs, "vendor-secret") | {"OPENAI_CUSTOM_HEADERS": "X-A: vendor-secret"}
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    url = server.url if spec == "gemini" else server.openai_url
    await use(client, spec, env | {"SEAV_API_KEY": ""}, base_url=url)
    assert "vendor-secret" not in str(server.requests[0].headers)


@pytest.mark.parametrize("key", ["", " ", "pasted\nkey", "clé"])
@pytest.mark.parametrize("spec", ["gemini", "tavily"])
async def test_nothing_is_sent_without_a_usable_key(client, server, spec, key):
    with pytest.raises(ServiceUnusable, match=KEYED[spec]):
        await use(client, spec, {KEYED[spec]: key})
    assert server.requests == []


@pytest.mark.parametrize("offline", [False, True])
async def test_a_proxy_is_used_unless_offline(client, server, monkeypatch, offline):
    monkeypatch.setattr("engine.providers.transport.endpoint._THIS_MACHINE", ())
    with serve() as proxy:
        for name in ("no_proxy", "NO_PROXY", "all_proxy", "ALL_PROXY", "HTTP_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.url)
        await use(client, "openai:m", offline=offline)
        assert (server.count(), proxy.count()) == ((1, 0) if offline else (0, 1))
