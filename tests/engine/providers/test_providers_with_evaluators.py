"""Every evaluator through the real clients, and its forecast against what it then does."""

import json
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

from engine.asking.inquiry import JudgeSetup
from engine.evaluators import build_evaluators, evaluator_names
from engine.evaluators.guards import guard_for
from engine.records import Sample
from engine.running.forecast import Forecaster
from engine.running.prices import Prices

SAMPLE = Sample(
    intent="How do I soft-boil an egg?",
    response="1. Bring a pan of water to the boil.\n2. Lower the egg in.\n3. Cook for six minutes.",
    category="cooking",
)


@pytest.mark.parametrize(
    ("judge", "source"),
    [("gemini", "tavily"), ("openai:m", "wikipedia"), ("anthropic:claude-sonnet-5-5", "tavily")],
)
@pytest.mark.parametrize("name", [name for name in evaluator_names() if not guard_for(name)])
async def test_an_agreeable_judge_finds_a_success_at_the_first_asking(client, name, judge, source):
    (evaluator,) = build_evaluators([name])
    setup = JudgeSetup(judge=client.judge(judge), evidence=client.source(source))
    outcome = await evaluator.evaluate(SAMPLE, client.gateway.inquiry(setup))
    assert outcome.score > (evaluator.threshold or 0)
    assert not any(call.failure for call in client.log.calls)


async def test_seavs_forecast_matches_its_run(client, server):
    (seav,) = build_evaluators(["seav"], {"verify": "each"})
    setup = JudgeSetup(judge=client.judge("gemini"), evidence=client.source("tavily"))

    async def forecast():
        forecaster = Forecaster(client.log, Prices())
        await seav.evaluate(SAMPLE, forecaster.inquiry(setup))
        return forecaster.forecast()

    before = await forecast()
    assert server.requests == []
    await seav.evaluate(SAMPLE, client.gateway.inquiry(setup))
    assert (before.calls, before.searches) == (server.count("gemini"), server.count("tavily"))
    assert before.cost == pytest.approx(client.gateway.meter.spent, rel=0.3)
    assert (await forecast()).services == ()


def test_the_loopback_server_runs_as_a_process_and_keeps_its_rate():
    command = [sys.executable, "-m", "tests.loopback", "--rate", "0.01"]
    root = Path(__file__).parents[3]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True) as process:
        try:
            with httpx2.Client(base_url=process.stdout.readline().strip(), trust_env=False) as http:
                search = json.dumps({"query": "egg"})
                statuses = [http.post("/search", content=search).status_code for _ in range(3)]
                stats = http.get("/stats").json()
        finally:
            process.terminate()
    assert (statuses, stats["requests"], stats["rejected"]) == ([200, 429, 429], 3, 2)
