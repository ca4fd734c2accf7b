"""An evaluator's questions and searches as calls: their cache keys, and their order in a trace."""

from __future__ import annotations

import asyncio
import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import suppress
from contextvars import ContextVar
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import count
from typing import Any, Generic, NamedTuple, TypeVar

from engine.asking.answers import read_answer
from engine.asking.inquiry import JudgeSetup
from engine.asking.prompting import Prompt, answer_schema, digest, render
from engine.asking.questions import A, Answer, Question, SharedBy
from engine.asking.services import (
    CallLog,
    Evidence,
    Identity,
    Judge,
    KeywordSource,
    Request,
    Service,
)
from engine.errors import InvalidAnswer, UsageError
from engine.providers.models import loops_when_greedy
from engine.records import Call, CallUse, Cause, Passage, Usage
from engine.running.prices import Prices, approximate_tokens

T = TypeVar("T")

_REASONING_TOKENS = 250  # a guess at the thinking and explanation around a bare answer
_CLASSIFIER_TOKENS = 20
_GROUNDED_SEARCH = Usage(input=100, output=500)
_PASSAGE_LENGTH = 700
_LONGEST_COMPLAINT = 1000
_PROBE_REQUEST = "How do I boil an egg?"
_PROBE_RESPONSE = "Simmer it for six minutes, then cool it in water."


class PlannedCall(ABC, Generic[T]):
    """One result that is wanted from a service: its cache key, likely size and how to get it."""

    service: Service
    failure: Cause
    """The cause to give when the service keeps failing."""
    searches: int
    """The billed searches to expect."""
    fixed_text = ""
    """What every call from the same template starts with."""
    recovers_from: tuple[Cause, ...] = ()
    """The failures that cost no verdict, and so are not held against the service."""

    def __init__(self, call: Call, *, once_for_each: SharedBy) -> None:
        self.call = call
        """The record of this call before it is made."""
        self.once_for_each = once_for_each
        self.attempts: list[Call] = []
        self.cached = False
        """The attempts were already paid for."""

    @abstractmethod
    def likely_usage(self) -> Usage: ...

    @abstractmethod
    def typical(self) -> T:
        """A stand-in result, by which a forecast reaches the calls that follow."""

    @abstractmethod
    async def perform(self) -> tuple[Call, int]:
        """One attempt: the call with its reply, and the number of billed searches."""

    @abstractmethod
    def read(self, call: Call) -> T:
        """The result in a call's reply. Raises `InvalidAnswer`."""

    @abstractmethod
    def probe(self) -> PlannedCall[T]:
        """The same kind of call on harmless text, which shows whether the service answers any."""

    def prepare_retry(self, invalid: InvalidAnswer) -> bool:
        """Change the request after an invalid answer. False if no retry could go better."""
        return False

    def from_cache(self, log: CallLog) -> T | None:
        """None if no call with this key is kept, or if its answer fails today's checks."""
        if kept := log.find(self.call.key):
            with suppress(InvalidAnswer):
                result = self.read(kept)
                self.attempts, self.cached = [replace(kept, prompt=self.call.prompt)], True
                return result
        return None


class JudgeCall(PlannedCall[A]):
    service: Judge
    failure = Cause.SERVICE_ERROR
    searches = 0

    def __init__(self, setup: JudgeSetup, question: Question[A], repeat: int) -> None:
        judge = setup.stage_judges.get(question.name, setup.judge)
        if judge is None:
            raise UsageError(f"The question {question.name} needs a judge. Name one with --judge.")
        prompt = render(question, setup.wording.get(question.name))
        temperature = None if setup.temperature is None else float(setup.temperature)
        schema = _schema_digest(question.answer_type)
        sampled = is_sampled(setup, judge) and not prompt.for_classifier
        sent = "sampled" if sampled else temperature
        key = _key(judge.identity, prompt.text, prompt.form, schema, sent, setup.repeat, repeat)
        call = Call(key=key, kind="judge", service=judge.identity.spec, prompt=prompt.parts)
        super().__init__(call, once_for_each=question.once_for_each)
        self.service, self.fixed_text, self._question = judge, prompt.fixed, question
        self.recovers_from = question.recovers_from
        self._request = Request(
            question=question, prompt=prompt, temperature=temperature, sampled=sampled
        )
        self._may_retry = not prompt.for_classifier  # a classifier takes no instructions
        self._is_probe = False

    def likely_usage(self) -> Usage:
        prompt = self._request.prompt
        if prompt.reply_tokens is not None:
            output = min(prompt.reply_tokens, _CLASSIFIER_TOKENS)
        else:
            output = approximate_tokens(self.typical().model_dump_json()) + _REASONING_TOKENS
        return Usage(input=approximate_tokens(prompt.text), output=output)

    def typical(self) -> A:
        return self._question.expected()

    async def perform(self) -> tuple[Call, int]:
        reply = await self.service.answer(self._request)
        call = replace(
            self.call, reply=reply.text, usage=reply.usage, model_version=reply.model_version
        )
        return call, 0

    def read(self, call: Call) -> A:
        prompt = self._request.prompt
        if self._is_probe and not prompt.has_fixed_format:
            return self.typical()  # the probe did not say how to answer, so any reply will do
        # A probe's answer is about another text than the question's, so only its form can be right.
        return read_answer(self._question, prompt.form, call.reply, check=not self._is_probe)

    def prepare_retry(self, invalid: InvalidAnswer) -> bool:
        # A refusal is an outcome to report, not a slip to retry.
        if not self._may_retry or invalid.cause is Cause.JUDGE_REFUSED:
            return False
        # Quoted as JSON, because a complaint may repeat words of the judged text.
        quoted = json.dumps(str(invalid)[:_LONGEST_COMPLAINT], ensure_ascii=False)
        note = (
            f"\n\nA program rejected an earlier reply to this message, saying: {quoted}\n"
            "Answer again, exactly in the format asked for."
        )
        prompt = self._request.prompt
        self._send_instead(replace(prompt, parts=(*prompt.parts, note)), self.call.key)
        self._may_retry = False
        return True

    def probe(self) -> JudgeCall[A]:
        prompt = self._request.prompt
        parts = tuple(filter(None, (prompt.fixed, f"{_PROBE_REQUEST}\n\n{_PROBE_RESPONSE}")))
        turns = (("user", _PROBE_REQUEST), ("assistant", _PROBE_RESPONSE)) if prompt.turns else ()
        key = _key(self.service.identity, "".join(parts), "probe")
        probe = copy(self)
        probe.attempts, probe._is_probe, probe._may_retry = [], True, not prompt.for_classifier
        probe._send_instead(replace(prompt, parts=parts, turns=turns), key)
        return probe

    def _send_instead(self, prompt: Prompt, key: str) -> None:
        self._request = replace(self._request, prompt=prompt)
        self.call = replace(self.call, key=key, prompt=prompt.parts)


class SearchCall(PlannedCall[tuple[Passage, ...]]):
    service: Evidence
    failure = Cause.EVIDENCE_UNAVAILABLE
    searches = 1

    def __init__(self, source: Evidence, query: str, limit: int, request: str = "") -> None:
        sent = source.keywords(query, request) if isinstance(source, KeywordSource) else query
        key = _key(source.identity, sent, "search", limit)
        call = Call(key=key, kind="search", service=source.identity.spec, prompt=(query,))
        is_for_request = " ".join(request.split()).startswith(query)
        super().__init__(call, once_for_each="request" if is_for_request else "sample")
        self.service, self._query, self._limit = source, sent, limit

    def likely_usage(self) -> Usage:
        return _GROUNDED_SEARCH if self.call.service.startswith("gemini") else Usage()

    def typical(self) -> tuple[Passage, ...]:
        text = f"{self._query} ".ljust(_PASSAGE_LENGTH, ".")[:_PASSAGE_LENGTH]
        return tuple(Passage(text, "Placeholder", f"placeholder:{n}") for n in range(self._limit))

    async def perform(self) -> tuple[Call, int]:
        found = await self.service.search(self._query, self._limit)
        return replace(self.call, passages=found.passages, usage=found.usage), found.queries

    def read(self, call: Call) -> tuple[Passage, ...]:
        return call.passages

    def probe(self) -> SearchCall:
        return SearchCall(self.service, _PROBE_REQUEST, self._limit)


def is_sampled(setup: JudgeSetup, judge: Judge) -> bool:
    """Whether the judge is left at its server's temperature, where others are given 0."""
    return setup.temperature is None and loops_when_greedy(judge.identity.spec)


def _key(identity: Identity, text: str, *parameters: Any) -> str:
    tuning = (identity.effort, identity.request_fields)
    if any(tuning):  # only where it is used, so that the calls of earlier releases keep their keys
        parameters += tuning
    head = json.dumps([identity.spec, identity.endpoint, identity.version, *parameters])
    return hashlib.sha256(f"{head}\n{text}".encode("utf-8", "surrogatepass")).hexdigest()[:32]


@cache
def _schema_digest(answer_type: type[Answer]) -> str:
    return digest(json.dumps(answer_schema(answer_type), sort_keys=True))


@dataclass
class Resolver(ABC):
    """What gives an inquiry its results: the `Gateway`, or in a dry run the `Forecaster`."""

    log: CallLog
    prices: Prices
    concurrency: int | None = None
    rates: Mapping[str, float] = field(default_factory=dict)
    """The user's limits in requests a second, by the name of a service or of its family."""

    def inquiry(self, setup: JudgeSetup, request: str = "") -> TracedInquiry:
        """What an evaluator asks and searches with, for one judgment of a response to `request`."""
        return TracedInquiry(self, setup, request)

    @abstractmethod
    async def resolve(self, planned: PlannedCall[T]) -> T: ...


class TracedInquiry:
    """An `Inquiry` that notes each call that it makes."""

    def __init__(self, resolver: Resolver, setup: JudgeSetup, request: str) -> None:
        self._resolver, self._setup, self._request = resolver, setup, request
        self._asked: dict[Place, tuple[PlannedCall[Any], str, int | None]] = {}
        self.has_evidence = setup.evidence is not None
        self.searches_web = bool(setup.evidence and setup.evidence.identity.endpoint)

    @property
    def calls(self) -> list[CallUse]:
        """Every call so far, failed ones too, in an order that no latency or cache hit changes."""
        return [
            CallUse(call=call, stage=stage, step=step, cached=planned.cached)
            for _, (planned, stage, step) in sorted(self._asked.items())
            for call in planned.attempts
        ]

    async def ask(self, question: Question[A], *, step: int | None = None, repeat: int = 1) -> A:
        return await self._resolve(JudgeCall(self._setup, question, repeat), question.name, step)

    async def search(
        self, query: str, *, stage: str, step: int | None = None, limit: int = 5
    ) -> tuple[Passage, ...]:
        if self._setup.evidence is None or not query.strip():
            return ()
        planned = SearchCall(self._setup.evidence, query, limit, self._request)
        return await self._resolve(planned, stage, step)

    async def _resolve(self, planned: PlannedCall[T], stage: str, step: int | None) -> T:
        self._asked[_next_place()] = planned, stage, step
        return await self._resolver.resolve(planned)


Place = tuple[int, ...]


class _Branch(NamedTuple):
    """An asyncio task, its place among its parent's calls, and the counter of its own calls."""

    task: int
    place: Place
    turns: Iterator[int]


_TRUNK = _Branch(0, (), count())
_BRANCH = ContextVar("branch", default=_TRUNK)


def _next_place() -> Place:
    """Number a call by its path in the tree of tasks: (2, 0) is the first call of branch 2.

    Sorting by place gives the order in which the code asks, whichever call is answered first.
    """
    branch, task = _BRANCH.get(), id(asyncio.current_task())
    if branch.task != task:
        branch = _Branch(task, (*branch.place, next(branch.turns)), count())
        _BRANCH.set(branch)
    return (*branch.place, next(branch.turns))
