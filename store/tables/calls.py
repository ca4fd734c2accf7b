"""The log of calls, which is also the cache."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from engine.records import Call, Cause, Passage, Usage, now
from store.connection import Connection
from store.tables.texts import TextId, pack, text_id, unpack

# A prompt takes longest to read, so the first parameter says whether it is wanted.
_SELECT = """SELECT id, key, kind, service, model_version, failure,
    input_tokens, cached_tokens, output_tokens, thinking_tokens,
    cost, seconds, iif(?, prompt, NULL), reply, passages FROM calls"""


@dataclass
class Calls:
    """Implements `engine.asking.services.CallLog`."""

    db: Connection

    def find(self, key: str) -> Call | None:
        """The latest reusable answer under this cache key, without its prompt."""
        query = f"{_SELECT} WHERE key = ? AND reusable ORDER BY id DESC LIMIT 1"
        row = self.db.execute(query, (False, key)).fetchone()
        return self._call(row) if row else None

    def get(self, call_id: int, *, prompt: bool = True) -> Call:
        """The call with this id. It is quicker without its prompt."""
        return self._call(self.db.execute(f"{_SELECT} WHERE id = ?", (prompt, call_id)).fetchone())

    def add(self, calls: Sequence[Call]) -> list[Call]:
        """Log calls, and give them back with their ids. Those that did not fail enter the cache."""
        id_of = cache(text_id)  # the calls of a batch share most of their prompts
        with self.db.transaction():
            return [
                replace(call, id=self._insert(call, reusable=not call.failure, id_of=id_of))
                for call in calls
            ]

    async def keep(self, calls: Sequence[Call]) -> list[Call]:
        """As `add`, but the event loop runs on while another program is writing."""
        async with self.db.transaction_in_turn():
            return self.add(calls)

    def add_missing(self, call: Call, made_at: str | None = None) -> int:
        """The id of a call that was made elsewhere. A new one is logged, but not as the cache."""
        known: int | None = self.db.value(
            "SELECT id FROM calls WHERE key = ? AND reply = ? AND seconds = ? AND failure IS ?",
            (call.key, call.reply, call.seconds, call.failure),
        )
        return known or self._insert(call, reusable=False, made_at=made_at)

    def merge(self, other: Calls) -> dict[int, int]:
        """Copy another database's calls, and give each one's id here by its id there.

        Its answers enter the cache, except to questions that have an answer here.
        """
        rows = other.db.execute("SELECT id, made_at FROM calls ORDER BY id")
        ids = {theirs: self.add_missing(other.get(theirs), made_at) for theirs, made_at in rows}
        for theirs in other.db.values("SELECT id FROM calls WHERE reusable ORDER BY id DESC"):
            self.db.execute(
                """UPDATE calls SET reusable = 1 WHERE id = ? AND NOT EXISTS (
                    SELECT 1 FROM calls answer WHERE answer.key = calls.key AND answer.reusable)""",
                [ids[theirs]],
            )
        return ids

    def _insert(
        self, call: Call, *, reusable: bool, made_at: str | None = None, id_of: TextId = text_id
    ) -> int:
        passages = [(each.text, each.title, each.source) for each in call.passages]
        return self.db.insert(
            "calls",
            key=call.key,
            kind=call.kind,
            service=call.service,
            model_version=call.model_version,
            failure=call.failure,
            input_tokens=call.usage.input,
            cached_tokens=call.usage.cached,
            output_tokens=call.usage.output,
            thinking_tokens=call.usage.thinking,
            cost=call.cost,
            seconds=call.seconds,
            reply=call.reply,
            passages=pack(self.db, passages, id_of) if passages else None,
            prompt=pack(self.db, call.prompt, id_of),
            reusable=reusable,
            made_at=made_at or now(),
        )

    def _call(self, row: Any) -> Call:
        call_id, key, kind, service, model, failure, *used, cost, took, prompt, reply, found = row
        return Call(
            id=call_id,
            key=key,
            kind=kind,
            service=service,
            model_version=model,
            failure=failure and Cause(failure),
            usage=Usage(input=used[0], cached=used[1], output=used[2], thinking=used[3]),
            cost=cost,
            seconds=took,
            prompt=tuple(unpack(self.db, prompt)) if prompt else (),
            reply=reply,
            passages=tuple(Passage(*each) for each in unpack(self.db, found)) if found else (),
        )
