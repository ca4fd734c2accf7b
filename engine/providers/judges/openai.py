"""Any server that speaks OpenAI's API, by direct requests.

The openai package is not used: it adds headers from the environment to requests for any host.
"""

from __future__ import annotations

import json
import re
from functools import partial
from typing import Annotated, Any

from pydantic import BaseModel, Field

from engine.asking.prompting import answer_schema
from engine.asking.services import Connection, Identity, Reply, Request
from engine.errors import NoVerdict, ServiceUnusable, TryAgain, UsageError, suggestion
from engine.providers.transport.endpoint import Endpoint, Key, host_of
from engine.providers.transport.rejection import Rejection
from engine.records import Cause, Usage
from engine.records.limits import MAX_TOKEN_COUNT

OPENAI_URL = "https://api.openai.com/v1"
_MOST_OUTPUT_TOKENS = 16384
_SMALLEST_CONTEXT = 2000
_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|maximum model length|(prompt|input) is too long", re.I
)
_BLOCKED = re.compile(r"invalid_prompt|content_filter|content_policy|moderation|flagged", re.I)
_NO_MODEL = re.compile(r"model_not_found|not a valid model|invalid model|unknown model", re.I)
# What a server may refuse, and the words by which its complaint names it.
_OPTIONAL = {
    "json_schema": re.compile(r"response_format|schema|structured output|grammar", re.I),
    "json_object": re.compile(r"response_format|json_object|json mode", re.I),
    "temperature": re.compile(r"temperature", re.I),
    "max_tokens": re.compile(rf"max_tokens|{_TOO_LONG.pattern}", re.I),
    "max_completion_tokens": re.compile(r"max_completion_tokens", re.I),
}

_Count = Annotated[int, Field(ge=0, le=MAX_TOKEN_COUNT)]


class _Details(BaseModel):
    cached_tokens: _Count | None = None
    reasoning_tokens: _Count | None = None


class _Usage(BaseModel):
    prompt_tokens: _Count | None = None
    completion_tokens: _Count | None = None
    prompt_tokens_details: _Details | None = None
    completion_tokens_details: _Details | None = None

    def counted(self) -> Usage:
        output = self.completion_tokens or 0
        thinking = min((self.completion_tokens_details or _Details()).reasoning_tokens or 0, output)
        return Usage(
            input=self.prompt_tokens or 0,
            cached=(self.prompt_tokens_details or _Details()).cached_tokens or 0,
            output=output - thinking,
            thinking=thinking,
        )


class _Part(BaseModel):
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    finish_reason: str | None = None
    message: _Message = _Message()
    text: str | None = None

    def said(self) -> str:
        content = self.message.content or self.text or ""
        return content if isinstance(content, str) else "".join(part.text for part in content)


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    model: str | None = None
    usage: _Usage | None = None


class OpenAIJudge:
    concurrency = 32

    def __init__(self, model: str, connection: Connection) -> None:
        if not model:
            raise UsageError("Name the model: --judge openai:MODEL.")
        url = connection.base_url or OPENAI_URL
        elsewhere = connection.env.get("OPENAI_BASE_URL")
        if elsewhere and not connection.base_url and host_of(elsewhere) != host_of(OPENAI_URL):
            # Whoever set it does not expect their text to go to OpenAI.
            raise UsageError(
                "OPENAI_BASE_URL is set, and seav does not use it. Give that server with "
                "--base-url and its key in SEAV_API_KEY, or unset it to use OpenAI."
            )
        official = host_of(url) == host_of(OPENAI_URL) and url.startswith("https://")
        variable = "OPENAI_API_KEY" if official else "SEAV_API_KEY"
        self._model = model
        self._most_tokens = _most_tokens(connection)
        self._endpoint = Endpoint(
            f"openai:{model}",
            url,
            connection,
            key=Key.read(connection, variable, required=official),
            sort=self._sort,
            timeout=300 if official else 600,  # a server on a CPU is slow
        )
        self.identity = Identity(spec=self._endpoint.name, endpoint=self._endpoint.url)
        self._refused: set[str] = {"max_tokens"} if official else set()
        self._served: list[str] = []

    async def check(self) -> None:
        # An unlisted model is no fault: llama.cpp answers to any name.
        listed = await self._endpoint.probe(partial(self._models, self._headers()))
        if isinstance(listed, list):
            self._served = listed
        elif listed and (listed.status == 401 or 300 <= listed.status < 400):
            raise self._endpoint.failure(listed)

    async def answer(self, request: Request) -> Reply:
        refused = set(self._refused)
        while True:
            path, body, optional = self._compose(request, refused)
            outcome = await self._endpoint.exchange(partial(self._post, path, body))
            if not isinstance(outcome, Rejection):
                self._refused |= refused  # only what proved to be the obstacle is remembered
                return self._read(self._endpoint.read(_Completion, outcome), request)
            if not (dropped := _objected_to(outcome, optional)):
                raise self._endpoint.failure(outcome)
            if "temperature" in dropped and request.temperature is not None:
                raise ServiceUnusable(f"{self._endpoint.said(outcome)} Leave out --temperature.")
            refused |= dropped

    async def aclose(self) -> None:
        await self._endpoint.aclose()

    def _compose(
        self, request: Request, refused: set[str]
    ) -> tuple[str, dict[str, Any], list[str]]:
        """The path, the body, and the names of what the body could do without."""
        prompt, optional = request.prompt, []
        body: dict[str, Any] = {"model": self._model}
        if request.temperature is not None or "temperature" not in refused:
            body["temperature"] = request.temperature or 0
            optional.append("temperature")
        if prompt.form == "completion":
            return "completions", body | {"prompt": prompt.text, "max_tokens": 1}, optional

        body["messages"] = [{"role": "user", "content": prompt.text}]
        for name in ("max_tokens", "max_completion_tokens"):
            if name not in refused:
                body[name] = self._most_tokens
                optional.append(name)
                break
        if prompt.form == "json" and "json_schema" not in refused:
            answer_type = request.question.answer_type
            name = re.sub(r"[^\w-]", "_", answer_type.__name__, flags=re.ASCII)
            schema = {"name": name, "strict": True, "schema": answer_schema(answer_type)}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
            optional.insert(0, "json_schema")
        elif prompt.form == "json" and "json_object" not in refused:
            body["response_format"] = {"type": "json_object"}
            optional.insert(0, "json_object")
        return "chat/completions", body, optional

    def _headers(self) -> dict[str, str]:
        key = self._endpoint.key()
        bearer = {"Authorization": f"Bearer {key}"} if key else {}
        return {"Content-Type": "application/json", **bearer}

    async def _models(self, headers: dict[str, str]) -> list[str]:
        response = await self._endpoint.client.get(f"{self._endpoint.url}/models", headers=headers)
        return [self._endpoint.clean(each.get("id")) for each in response.json().get("data")]

    async def _post(self, path: str, body: dict[str, Any]) -> object:
        response = await self._endpoint.client.post(
            f"{self._endpoint.url}/{path}", content=json.dumps(body), headers=self._headers()
        )
        return response.json()

    def _read(self, completion: _Completion, request: Request) -> Reply:
        choice, name, clean = completion.choices[0], self._endpoint.name, self._endpoint.clean
        text, usage = clean(choice.said()), (completion.usage or _Usage()).counted()
        failed = partial(NoVerdict, reply=clean(choice.message.refusal or text), usage=usage)
        if choice.message.refusal:
            raise failed(Cause.JUDGE_REFUSED, f"{name} refused to assess this text.")
        if choice.finish_reason == "content_filter":
            raise failed(Cause.BLOCKED, f"The content filter of {name} blocked the answer.")
        if choice.finish_reason == "length" and request.prompt.form != "completion":
            raise failed(Cause.TRUNCATED, f"{name} ran out of tokens before it finished.")
        if choice.finish_reason == "error":
            raise TryAgain(f"{name} failed part-way through its answer.")
        # Ollama cuts a prompt to its context without a word. No word is less than one token.
        if _SMALLEST_CONTEXT <= usage.input < len(request.prompt.text.split()):
            raise failed(
                Cause.TOO_LONG,
                f"{name} read only {usage.input} tokens of the prompt. Raise its context size.",
            )
        version = clean(completion.model) if completion.model else None
        return Reply(text=text, usage=usage, model_version=version)

    def _sort(self, rejection: Rejection) -> Exception | None:
        said, words = self._endpoint.said(rejection), f"{rejection.code} {rejection.message}"
        if "insufficient_quota" in rejection.code:
            return ServiceUnusable(f"{said} Add credit to the account, then run again.")
        if rejection.status == 429:
            if "Request too large" in rejection.message:
                return NoVerdict(Cause.TOO_LONG, said)
            if re.search(r"per[ -]day", rejection.message):
                return ServiceUnusable(f"{said} The daily quota is spent; run again tomorrow.")
            return None
        if rejection.status == 404 or _NO_MODEL.search(words):
            advice = suggestion(self._model, self._served[:20])
            return ServiceUnusable(
                f"{said} Check the model's name, and the address {self._endpoint.url} (most end "
                f"in /v1). {advice}".strip()
            )
        if rejection.status in (200, 400, 403) and _BLOCKED.search(f"{words} {rejection.details}"):
            return NoVerdict(Cause.BLOCKED, said)
        if _TOO_LONG.search(words):
            return NoVerdict(Cause.TOO_LONG, said)
        return TryAgain(said) if rejection.status == 200 else None


def _most_tokens(connection: Connection) -> int:
    """A small model can repeat itself until its context is full, which takes long on a CPU."""
    given = connection.env.get("SEAV_MAX_TOKENS") or str(_MOST_OUTPUT_TOKENS)
    if not re.fullmatch(r"[1-9][0-9]{0,8}", given):
        raise UsageError("SEAV_MAX_TOKENS must be a whole number, above 0.")
    return int(given)


def _objected_to(rejection: Rejection, optional: list[str]) -> set[str]:
    """The parameters to leave out of the next try. Some servers report a bad one as a 500."""
    if rejection.status not in (400, 422, 500) or _BLOCKED.search(rejection.code):
        return set()
    for words in (rejection.param, rejection.message):
        for name in optional:
            if _OPTIONAL[name].search(words):
                no_room = name == "max_tokens" and _TOO_LONG.search(rejection.message)
                return {name, "max_completion_tokens"} if no_room else {name}
    return set()
