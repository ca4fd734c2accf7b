"""Plays back another judge's recorded answers, so that the demo runs without the models."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import replace

from engine.asking.prompting import digest
from engine.asking.services import Identity, Judge, Reply, Request
from engine.errors import NoVerdict
from engine.records import Cause


class RecordedJudge:
    """Reads JSON lines of `prompt` (a hash) with either `reply`, or `cause` and `message`."""

    concurrency = 8

    def __init__(self, original: Identity, recording: Iterable[str]) -> None:
        self.identity = replace(original, version=f"{original.version} (recorded)")
        self._answers = {entry["prompt"]: entry for entry in map(json.loads, recording)}

    async def answer(self, request: Request) -> Reply:
        entry = self._answers.get(digest(request.prompt.text))
        if entry is None:
            raise NoVerdict(Cause.NOT_RECORDED, "The recording has no answer to this question.")
        if "cause" in entry:
            raise NoVerdict(Cause(entry["cause"]), entry["message"])
        return Reply(text=entry["reply"])

    async def check(self) -> None: ...

    async def aclose(self) -> None: ...


class Recorder:
    """Passes questions on to a judge, and notes its answers in the form that is played back."""

    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self._answers: dict[str, dict[str, str]] = {}
        self.identity, self.concurrency = judge.identity, judge.concurrency
        self.check, self.aclose = judge.check, judge.aclose

    async def answer(self, request: Request) -> Reply:
        prompt = digest(request.prompt.text)
        try:
            reply = await self._judge.answer(request)
        except NoVerdict as failure:
            self._answers[prompt] = {"cause": failure.cause, "message": str(failure)}
            raise
        self._answers[prompt] = {"reply": reply.text}
        return reply

    def recording(self) -> list[str]:
        return [
            json.dumps({"prompt": prompt, **answer}, ensure_ascii=False) + "\n"
            for prompt, answer in sorted(self._answers.items())
        ]
