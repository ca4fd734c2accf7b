"""An evaluator's view of the outside world while it judges one sample."""

import asyncio
from collections.abc import Awaitable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from engine.asking.questions import A, Question, Search
from engine.asking.services import Evidence, Judge
from engine.errors import NoVerdict
from engine.records import Passage

T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True, slots=True, kw_only=True)
class JudgeSetup:
    """Who answers one column's questions, and how they are put."""

    judge: Judge | None = None
    stage_judges: Mapping[str, Judge] = field(default_factory=dict)
    """Another judge for some questions, by question name."""
    evidence: Evidence | None = None
    wording: Mapping[str, str] = field(default_factory=dict)
    """The user's own templates, by question name."""
    temperature: float | None = None
    repeat: int = 1
    """Part of the cache key, so that each repeat makes fresh calls."""


class Inquiry(Protocol):
    """Asks the judge and searches the evidence, on behalf of one judgment.

    Both calls raise `NoVerdict` on failure. `stage` and `step` label a call in the trace.
    """

    @property
    def has_evidence(self) -> bool:
        """False under `--evidence none`: searches find nothing, and the judge goes by memory."""

    @property
    def searches_web(self) -> bool:
        """Whether a query would leave this process. That of a corpus does not."""

    async def ask(self, question: Question[A], *, step: int | None = None, repeat: int = 1) -> A:
        """The judge's checked answer. Each `repeat` of the same question is a fresh call."""

    async def search(
        self, query: str, *, stage: str, step: int | None = None, limit: int = 5
    ) -> tuple[Passage, ...]: ...


@dataclass(frozen=True, slots=True)
class WithoutSearch:
    """An inquiry that asks its questions, and behaves as under `--evidence none`."""

    inquiry: Inquiry
    has_evidence = searches_web = False

    async def ask(self, question: Question[A], *, step: int | None = None, repeat: int = 1) -> A:
        return await self.inquiry.ask(question, step=step, repeat=repeat)

    async def search(
        self, query: str, *, stage: str, step: int | None = None, limit: int = 5
    ) -> tuple[Passage, ...]:
        return ()


async def gather_evidence(
    inquiry: Inquiry, query: str, *, stage: str, step: int | None = None, limit: int = 5
) -> Search:
    """Search for the query, unless the run has no evidence."""
    if not inquiry.has_evidence:
        return Search()
    return Search(query, await inquiry.search(query, stage=stage, step=step, limit=limit))


async def together(work: Iterable[Awaitable[T]]) -> list[T]:
    """Await all the work side by side, and give its results in order.

    A failure is raised only once the rest has finished, since those calls are paid for. An error
    that stops the run is raised in preference to a `NoVerdict`, which ends only this judgment.
    """
    outcomes = await asyncio.gather(*work, return_exceptions=True)
    if failures := [each for each in outcomes if isinstance(each, BaseException)]:
        raise min(failures, key=lambda failure: isinstance(failure, NoVerdict))
    return [each for each in outcomes if not isinstance(each, BaseException)]


async def both(first: Awaitable[T], second: Awaitable[U]) -> tuple[T, U]:
    """`together` for two results of different types."""
    results: list[Any] = await together([first, second])
    return results[0], results[1]
