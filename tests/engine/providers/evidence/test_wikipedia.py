import asyncio
import json
import threading

import pytest

from engine.asking.inquiry import JudgeSetup, together
from engine.asking.services import Connection
from engine.errors import ServiceUnusable, TryAgain
from engine.evaluators.seav.order import order_query
from engine.evaluators.seav.verification import step_query
from engine.providers.evidence import open_evidence
from engine.running.pacing import Limits, limits_for
from tests.engine.providers.evidence.test_evidence import coded
from tests.engine.running.doubles import gateway
from tests.loopback import Raw


async def test_wikipedia_is_sent_keywords_and_a_contact(client, server):
    source = client.source("wikipedia", {"SEAV_CONTACT": "lab@example.org"})
    await client.search(source, 'Then boil "the" egg -insource:/x/')
    await client.search(source, " ".join(letter * 99 for letter in "abcde"))
    seen, long = server.requests
    assert seen.text == "boil OR egg OR insource OR x"
    assert seen.query["exintro"] == "1"
    assert seen.headers["User-Agent"].startswith("seav/")
    assert seen.headers["User-Agent"].endswith("(lab@example.org)")
    assert len(long.text) <= 300


async def test_wikipedia_is_not_asked_without_a_keyword(client, server):
    assert await client.search("wikipedia", "And then?") == ()
    assert server.count() == 0


async def test_wikipedias_passing_errors_are_retried(client, server):
    server.script(*map(coded, ["cirrussearch-too-busy-error", "ratelimited", "maxlag"]))
    assert await client.search("wikipedia")
    assert server.count() == 4


async def test_wikipedia_gets_five_seconds_if_it_names_no_wait(client, server):
    server.script(Raw("Slow down", 429))
    with pytest.raises(TryAgain) as raised:
        await client.source("wikipedia").search("egg", 3)
    assert raised.value.after == 5


async def test_wikipedias_check_finds_a_blocked_client(client, server):
    server.script(Raw("Set a user agent", 403), service="check")
    with pytest.raises(ServiceUnusable, match="SEAV_CONTACT"):
        await client.source("wikipedia").check()
    await client.source("wikipedia").check()


@pytest.mark.parametrize(("env", "a_minute"), [({}, 10), ({"SEAV_CONTACT": "a@example.org"}, 200)])
def test_wikimedias_published_limits_are_kept(env, a_minute):
    source = open_evidence("wikipedia", Connection(env=env))
    assert limits_for(source, 32, {}) == Limits(3, a_minute / 60, shared=True)


async def test_wikipedias_keywords_for_the_order_of_steps_are_about_the_task(client, server):
    await client.search("wikipedia", order_query("How do I boil an egg?", ["Fill a pan."]))
    assert server.requests[0].text == "boil OR egg OR fill OR pan"


@pytest.mark.parametrize(
    ("request_", "step", "sent"),
    [
        (
            "Write a detailed guide on how to bake sourdough bread",
            "Mix 500 g flour, 7g yeast and 2 eggs in a large warm bowl until smooth and glossy.",
            "bake sourdough bread mix flour yeast eggs large",
        ),
        ("How do I reset Windows 11?", "Wait 5 minutes, or 10.", "reset windows 11 wait"),
    ],
)
async def test_wikipedia_is_searched_for_the_topic_first(client, server, request_, step, sent):
    await client.search("wikipedia", step_query(step, request_), request=request_)
    assert server.requests[0].text.split(" OR ") == sent.split()


def test_a_run_puts_the_topic_in_each_search_of_wikipedia(seav, loopback, tmp_path):
    steps = [f"{n}. Mix 500 g flour, 7 g yeast, salt, oil, seeds and {n} eggs." for n in (1, 2, 3)]
    row = {"intent": "How do I bake bread?", "response": "\n".join(steps), "category": "cooking"}
    (tmp_path / "a.jsonl").write_text(json.dumps(row))
    flags = ("--evidence", "wikipedia", "--evaluators", "seav", "--option", "verify=each")
    assert seav("run", "a.jsonl", "--judge", "gemini", "--yes", *flags).exit_code == 0
    queries = [seen.text for seen in loopback.requests if seen.service == "wikipedia"]
    assert any("flour" in each for each in queries)
    assert all(each.startswith("bake OR bread OR ") for each in queries)


def test_runs_side_by_side_keep_wikimedias_limits_together(loopback, monkeypatch):
    monkeypatch.setattr("engine.providers.evidence.wikipedia._WIKIMEDIA_HOSTS", "127.0.0.1")
    loopback.latency = 0.15

    async def run():
        source = open_evidence("wikipedia", Connection(env=loopback.env))
        await source.check()
        inquiry = gateway(rates={"wikipedia": 40}).inquiry(JudgeSetup(evidence=source))
        await together(inquiry.search(dish, stage="s") for dish in ("egg", "rice", "soup"))
        await source.aclose()

    threads = [threading.Thread(target=asyncio.run, args=[run()]) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    seen = loopback.stats()["services"]
    assert (seen["wikipedia"]["requests"], seen["check"]["requests"]) == (12, 1)
    assert seen["wikipedia"]["peak"] <= 3
