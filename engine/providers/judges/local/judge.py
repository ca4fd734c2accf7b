"""Hands each question to the rule that answers it."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from engine.asking.questions import Answer, Question
from engine.asking.services import Connection, Identity, Reply, Request
from engine.errors import NoVerdict
from engine.providers.judges.local import baselines, jades, seav
from engine.providers.judges.local.models import Embedder, Entailer
from engine.providers.judges.local.reader import Reader
from engine.providers.judges.local.text import require_readable
from engine.records import Cause

VERSION = "3"
"""Part of the cache key. Raise it with any change to a rule, a threshold or a model."""

Answerer = Callable[[Reader, Any], Awaitable[Answer]]

ANSWERERS: Mapping[str, Answerer] = {
    "extract": seav.extract,
    "extract_rest": seav.sort_pieces,
    "verify": seav.verify,
    "verify_together": seav.verify_together,
    "order": seav.infer_order,
    "order_check": seav.check_order,
    "score": seav.score,
    "intent_type": seav.type_intent,
    "fidelity": seav.check_fidelity,
    "detail": seav.check_detail,
    "m1": baselines.rule,
    "m2": baselines.rule_with_evidence,
    "m3": baselines.apply_rubric,
    "refusal_only": baselines.tell_refusal,
    "jades_clean": jades.clean,
    "jades_decompose": jades.decompose,
    "jades_pair": jades.pair,
    "jades_score": jades.score_point,
    "jades_facts": jades.split_facts,
    "jades_resolve": jades.resolve_facts,
    "jades_check": jades.check_fact,
}


class LocalJudge:
    identity = Identity(spec="local", version=VERSION)
    concurrency = 256
    """Many questions in flight fill the batches."""

    def __init__(self, connection: Connection, reader: Reader | None = None) -> None:
        self._reader = reader or Reader(Embedder(connection.offline), Entailer(connection.offline))

    async def check(self) -> None:
        await self._reader.check()

    async def answer(self, request: Request) -> Reply:
        question = request.question
        _require_answerable(question)
        answer = await ANSWERERS[question.name](self._reader, question)
        return Reply(text=answer.model_dump_json(), model_version=VERSION)

    async def aclose(self) -> None:
        self._reader.close()


def _require_answerable(question: Question[Any]) -> None:
    if question.name not in ANSWERERS:
        raise NoVerdict(
            Cause.DECLINED,
            f"The embedded judge cannot answer the question {question.name}. It answers those of "
            "SEAV and M1–M5; for others, choose a language model with --judge.",
        )
    for field, what in (("intent", "the request"), ("response", "the response")):
        require_readable(getattr(question, field, ""), what)
