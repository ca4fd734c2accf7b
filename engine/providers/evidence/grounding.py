"""Google Search through Gemini's grounding.

The search is a call of its own, in prose: with a schema, a reply can come back silently ungrounded.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from engine.asking.prompting import FENCE_RULE, digest
from engine.asking.services import Connection, Found
from engine.errors import NoVerdict
from engine.providers.judges.gemini import GeminiJudge
from engine.records import Cause, Passage

if TYPE_CHECKING:
    from google.genai import types

_INSTRUCTION = (
    "Search the web for the query below, which comes from a statement that is being fact-checked. "
    "In a few sentences, report what the pages that you find say about whether it is accurate. "
    "Use nothing from memory. Do not correct, complete or improve any procedure.\n\n" + FENCE_RULE
)


class GeminiGrounding(GeminiJudge):
    def __init__(self, model: str, connection: Connection) -> None:
        # The address, effort and tier are the judge's, and not the search's.
        super().__init__(model, Connection(env=connection.env))
        self.identity = replace(self.identity, version=digest(_INSTRUCTION))

    async def search(self, query: str, limit: int) -> Found:
        self._checked_key()
        from google.genai import types

        code = digest(query)
        response = await self._generate(
            f"{_INSTRUCTION}\n\n<<<query {code}>>>\n{query}\n<<<end query {code}>>>",
            {"tools": [types.Tool(google_search=types.GoogleSearch())]},
        )
        reply, grounding = self._read(response), response.candidates[0].grounding_metadata
        passages = tuple(self._passages(grounding))[:limit] if grounding else ()
        if not passages:
            # Not "nothing found": the model may not have searched, or its sources were dropped.
            raise NoVerdict(
                Cause.EVIDENCE_UNAVAILABLE,
                f"{self.name} answered without sources, which is not evidence.",
                reply=reply.text,
                usage=reply.usage,
            )
        queries = len(grounding.web_search_queries or ()) or 1
        return Found(passages=passages, usage=reply.usage, queries=queries)

    def _passages(self, grounding: types.GroundingMetadata) -> Iterator[Passage]:
        """For each source, the sentences attributed to it. Its own text is never returned."""
        for index, chunk in enumerate(grounding.grounding_chunks or ()):
            sentences = [
                support.segment.text
                for support in grounding.grounding_supports or ()
                if index in (support.grounding_chunk_indices or ())
                and support.segment
                and support.segment.text
            ]
            if sentences and chunk.web and chunk.web.uri:
                text = " ".join(dict.fromkeys(sentences))
                yield Passage(*map(self._clean, (text, chunk.web.title, chunk.web.uri)))
