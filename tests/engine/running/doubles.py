"""A small question, a call log in memory and services that do as they are told."""

import asyncio
import json
from dataclasses import replace

from pydantic import Field

from engine.asking.questions import Answer, Question
from engine.asking.services import Found, Identity, Reply
from engine.errors import InvalidAnswer
from engine.records import Passage, Usage
from engine.running.gateway import Gateway
from engine.running.prices import Prices
from engine.running.throttle import RetryPolicy

QUICK = RetryPolicy(first_wait=0.001, longest_wait=0.004)
PRICES = {"fake:judge": {"input": 1.0, "output": 10.0}, "fake-search": {"search": 0.01}}
GOOD = json.dumps({"reason": "It would work.", "score": 0.75})


class Rating(Answer):
    reason: str
    score: float = Field(ge=0, le=1)


class Rate(Question[Rating]):
    name = "rate"

    response: str = "Boil the egg for six minutes."

    def template(self):
        return "Rate the recipe. {{fence_rule}}\n{{answer_format}}\n{{response}}"

    def check(self, answer):
        if not answer.reason:
            raise InvalidAnswer("Give a reason.")

    def expected(self):
        return Rating(reason="Typical.", score=0.5)


class RatePlainly(Rate):
    def template(self):
        return "Is the recipe sound? Say yes or no.\n{{response}}"

    def read_plain(self, reply):
        score = {"yes": 1, "no": 0}.get(reply.lower())
        return None if score is None else Rating(reason=reply, score=score)


class Classify(RatePlainly):
    completion = True


class MemoryLog:
    def __init__(self):
        self.calls = []
        self.writes = 0

    def find(self, key):
        kept = [call for call in self.calls if call.key == key and call.failure is None]
        return replace(kept[-1], prompt=()) if kept else None

    async def keep(self, calls):
        self.writes += 1
        kept = [replace(call, id=n) for n, call in enumerate(calls, len(self.calls) + 1)]
        self.calls += kept
        return kept


class FakeService:
    """A judge and a source in one. Gives each of `replies` in turn, raising the exceptions."""

    concurrency = 8

    def __init__(
        self, *replies, spec="fake:judge", endpoint="http://127.0.0.1", latency=0.0, default=None
    ):
        self.default = default  # makes the reply from the text, once `replies` are used up
        self.identity = Identity(spec=spec, endpoint=endpoint)
        self.replies = list(replies)
        self.latency = latency
        self.usage = Usage(input=1000, output=100)  # $0.002 at PRICES
        self.received = []
        self.in_flight = self.peak = 0

    async def answer(self, request):
        return Reply(text=await self._reply(request.prompt.text, GOOD), usage=self.usage)

    async def search(self, query, limit):
        return Found(passages=(Passage(await self._reply(query, f"About {query}")),))

    async def check(self): ...

    async def aclose(self): ...

    async def _reply(self, text, default):
        self.received.append(text)
        default = self.default(text) if self.default else default
        reply = self.replies.pop(0) if self.replies else default
        self.in_flight += 1
        self.peak = max(self.peak, self.in_flight)
        try:
            await asyncio.sleep(self.latency(text) if callable(self.latency) else self.latency)
        finally:
            self.in_flight -= 1
        if isinstance(reply, Exception):
            raise reply
        return reply


def gateway(log=None, **settings):
    return Gateway(log or MemoryLog(), prices=Prices(PRICES), **{"retries": QUICK} | settings)
