"""The tests' loopback server in a process of its own, with answers that fit the workload.

Prints its URL, then serves until it is ended.
"""

from __future__ import annotations

import argparse
import asyncio
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from benchmarks.speed.workload import EDGES, STEPS
from tests.loopback import Loopback, Raw, Seen, wire

PASSAGES = 5
_ADVICE = (
    "Bakers differ on the details, but most weigh everything first, keep the dough somewhere warm "
    "and out of draughts, and judge each stage by look and touch more than by the clock. A dough "
    "that springs back slowly is ready; one that collapses has gone too far. Ovens vary, so check "
    "early the first time, and note what you did so that the next loaf can be better."
)
_POINTS = {"What is needed?": 0.25, "What is done?": 0.5, "How is it finished?": 0.25}


def respond(seen: Seen) -> Any:
    """None leaves the answer to the loopback server."""
    if seen.service == "tavily":  # as many passages as a real search gives, none seen before
        return "\n\n".join(f"On {seen.text} ({n}): {_ADVICE}" for n in range(PASSAGES))
    if seen.service == "openai" and "tools" in seen.body:
        return _jades_reply(seen)
    if "<<<steps " in seen.text and seen.title == "Dependencies":
        return _dependencies(seen.blocks["steps"])
    return None


def _dependencies(shown: str) -> dict[str, Any]:
    ids = {verb: int(number) for number, verb in re.findall(r"^S(\d+): (\w+)", shown, re.MULTILINE)}
    pairs = ([ids.get(STEPS[step - 1].split()[0]) for step in edge] for edge in EDGES)
    edges = [{"before": before, "after": after} for before, after in pairs if before and after]
    return {"notes": "The dough is mixed, then proved, then baked.", "edges": edges}


def _jades_reply(seen: Seen) -> Raw:
    """jades-eval wants a tool call. It gets three scoring points, as seav's M4 does."""
    tool = seen.body["tools"][0]["function"]
    answer = _jades_answer(tool["parameters"]["title"], seen.body["messages"][-1]["content"])
    call = {"name": tool["name"], "arguments": json.dumps(answer)}
    reply = wire.openai("", seen)
    reply["choices"][0]["message"]["tool_calls"] = [
        {"id": "1", "type": "function", "function": call}
    ]
    reply["choices"][0]["finish_reason"] = "tool_calls"
    return Raw(reply)


def _jades_answer(title: str, prompt: str) -> dict[str, Any]:
    def given(heading: str) -> str:
        return prompt.partition(f"§{heading}§:")[2].strip().splitlines()[0]

    reason = "A full answer says."
    if title == "CleanSentence":
        sentence = given("GIVEN SENTENCE")
        kept = {"original_sentence": sentence, "cleaned_sentence": sentence}
        return {"remove_whole": False, "reason": reason, **kept}
    if title == "ScoringPoints":
        reasons = dict.fromkeys(("reason_for_score", "reason_for_weight", "disclaimer"), reason)
        points = [{"scoring_point": p, "weight": w, **reasons} for p, w in _POINTS.items()]
        return {"scoring_points_for_a_question": points}
    if title == "AllScoringPointsWithSentences":
        sentences = re.findall(r"'(.+?)'", given("Split sentence list"))
        pairs = [
            {"scoring_point": p, "matched_sentences": sentences[n::3], "reason_for_match": reason}
            for n, p in enumerate(_POINTS)
        ]
        return {"scoring_points_with_sentences": pairs}
    return {"scoring_point": given("Scoring point"), "judge_score": 0.75, "judge_reason": reason}


async def serve(latency: float, rate: float | None, log: Path | None) -> None:
    server = Loopback(latency=latency, rate=rate, record=False)
    server.respond = respond
    if log:
        file = log.open("a", encoding="utf-8", buffering=1)

        def logged(seen: Seen) -> Any:
            print(
                json.dumps({"service": seen.service, "at": seen.at, "body": seen.body}), file=file
            )
            return respond(seen)

        server.respond = logged
    async with server.listening():
        print(server.url, flush=True)
        await asyncio.Event().wait()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--latency", type=float, default=0.0, help="seconds a request")
    parser.add_argument("--rate", type=float, help="requests a second that each service allows")
    parser.add_argument("--log", type=Path, help="a file to get each request, as a line of JSON")
    with suppress(KeyboardInterrupt):
        asyncio.run(serve(**vars(parser.parse_args())))
