"""Claude through the anthropic package: what holds on any cloud, and Anthropic's own API."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import BaseModel

from engine.asking.prompting import answer_schema
from engine.asking.questions import Answer
from engine.asking.services import Connection, Reply, Request
from engine.errors import NoVerdict, UsageError
from engine.providers.judges.base import (
    CLAUDE_CACHE_MARK,
    USUAL_MOST_TOKENS,
    Draft,
    RemoteJudge,
    Route,
    TokenCount,
    marked_content,
    refuse_ignored_url,
    without_custom_headers,
)
from engine.providers.models import CLAUDE_TEMPERATURE
from engine.providers.transport.service import Key, Rejection
from engine.records import Cause, Usage

if TYPE_CHECKING:
    from anthropic import AsyncAnthropic, AsyncAnthropicBedrock, AsyncAnthropicVertex

DEFAULT_MODEL = "claude-sonnet-5-5"
ANTHROPIC_URL = "https://api.anthropic.com"
_SAMPLING = ("temperature", "top_p", "top_k")
# The parts that a server may turn down, with the words by which a complaint names each.
_OPTIONAL = {
    "cache_control": re.compile(r"cache_control|prompt caching", re.IGNORECASE),
    "schema": re.compile(r"output_config|output.format|schema|structured.output", re.IGNORECASE),
}


# The SDK checks nothing in a reply, so these say what we rely on.
class _OutputDetails(BaseModel):
    thinking_tokens: TokenCount | None = None


class _ClaudeUsage(BaseModel):
    input_tokens: TokenCount | None = None
    cache_read_input_tokens: TokenCount | None = None
    cache_creation_input_tokens: TokenCount | None = None
    output_tokens: TokenCount | None = None
    output_tokens_details: _OutputDetails | None = None

    def counted(self) -> Usage:
        read, written = self.cache_read_input_tokens or 0, self.cache_creation_input_tokens or 0
        output = self.output_tokens or 0
        thinking = min(
            (self.output_tokens_details or _OutputDetails()).thinking_tokens or 0, output
        )
        return Usage(
            input=(self.input_tokens or 0) + read + written,
            cached=read,
            cache_written=written,
            output=output - thinking,
            thinking=thinking,
        )


class _Block(BaseModel):
    type: str
    text: str | None = None


class _StopDetails(BaseModel):
    category: str | None = None


class _ClaudeMessage(BaseModel):
    content: list[_Block]
    model: str | None = None
    stop_reason: str | None = None
    stop_details: _StopDetails | None = None
    usage: _ClaudeUsage | None = None


class ClaudeJudge(RemoteJudge):
    efforts = ("low", "medium", "high", "xhigh", "max")
    older_api: ClassVar[Mapping[str, str]] = {}
    """The fields by which a cloud is asked for the API's version of 2023."""

    def __init__(self, family: str, model: str, route: Route, connection: Connection) -> None:
        super().__init__(family, model, route, connection)
        if not isinstance(self._fields.get("output_config", {}), dict):
            raise UsageError("output_config under request_fields in seav.toml must be a table.")

    @cached_property
    @abstractmethod
    def _sdk(self) -> AsyncAnthropic | AsyncAnthropicBedrock | AsyncAnthropicVertex: ...

    async def check(self) -> None:
        _ = self._sdk  # a cloud has no free request, but building the client finds its credentials

    async def answer(self, request: Request) -> Reply:
        self._require_general(request)
        reply = await self._negotiate(partial(self._draft, request), request.temperature)
        return self._read(self.endpoint.read(_ClaudeMessage, reply))

    def _client_options(self, url: str, headers: Mapping[str, Any] | None) -> dict[str, Any]:
        """`headers` replace those of `ANTHROPIC_CUSTOM_HEADERS`; None lets them through."""
        from anthropic import omit

        if headers is not None:
            headers = without_custom_headers("ANTHROPIC_CUSTOM_HEADERS", omit, headers)
        return {
            "base_url": url,
            "default_headers": headers,
            "http_client": self.endpoint.client,
            "max_retries": 0,
            "timeout": None,  # the endpoint keeps the time; left unset, long replies must stream
            "open_telemetry": False,  # a variable could have it export the judged text
        }

    def _draft(self, request: Request, refused: set[str]) -> Draft[object]:
        used = _OPTIONAL.keys() - refused - ({"schema"} if request.prompt.form != "json" else set())
        output: dict[str, Any] = dict(self._fields.get("output_config", {}))
        if self._effort:
            output["effort"] = self._effort
        if "schema" in used:
            output["format"] = _output_format(request.question.answer_type)
        mark = CLAUDE_CACHE_MARK if "cache_control" in used else {}
        body = self._fields | ({"output_config": output} if output else {})
        body["messages"] = [{"role": "user", "content": marked_content(request.prompt, mark)}]
        if request.temperature not in (None, CLAUDE_TEMPERATURE):  # newer models take none
            body["temperature"] = request.temperature
        older = self._needs_older_api(body)
        send = partial(
            self._sdk.messages.create,
            model=self._model,
            max_tokens=self._most_tokens or USUAL_MOST_TOKENS,
            messages=(),  # in the body, which the SDK sends without walking through it
            extra_body={**self.older_api, **body} if older else body,
            extra_headers={"anthropic-version": "2023-06-01"} if older else None,
        )
        return Draft(send, {name: naming for name, naming in _OPTIONAL.items() if name in used})

    def _needs_older_api(self, body: Mapping[str, Any]) -> bool:
        """The SDK's version, 2026-10-21, rejects the sampling settings on every model."""
        return not body.keys().isdisjoint(_SAMPLING)

    def _read(self, message: _ClaudeMessage) -> Reply:
        name, clean, reason = self.endpoint.name, self.endpoint.clean, message.stop_reason
        text = clean("".join(each.text or "" for each in message.content if each.type == "text"))
        usage = (message.usage or _ClaudeUsage()).counted()
        failed = partial(NoVerdict, reply=text, usage=usage)
        if reason == "refusal":
            category = message.stop_details and message.stop_details.category
            why = f" ({clean(category)})" if category else ""
            raise failed(Cause.BLOCKED, f"The safeguards of {name} blocked the answer{why}.")
        if reason == "max_tokens":
            limit = self._most_tokens or USUAL_MOST_TOKENS
            raise failed(Cause.TRUNCATED, self._out_of_tokens(limit))
        if reason == "model_context_window_exceeded":
            raise failed(Cause.TOO_LONG, f"The prompt left {name} no room to finish its answer.")
        if reason == "schema_enforcement_failed":
            raise failed(Cause.UNPARSEABLE, f"{name} could not fit its answer to the schema.")
        if reason not in ("end_turn", "stop_sequence", None):
            raise failed(Cause.SERVICE_ERROR, f"{name} stopped early ({clean(reason)}).")
        version = clean(message.model) if message.model else None
        return Reply(text=text, usage=usage, model_version=version)

    def _naming_advice(self) -> str:
        return f"Check the model's name, and the address {self.endpoint.url}."


@cache
def _output_format(answer_type: type[Answer]) -> dict[str, Any]:
    from anthropic import transform_schema

    # It moves `minimum` and `maximum`, which Claude rejects, into descriptions.
    return {"type": "json_schema", "schema": transform_schema(answer_schema(answer_type))}


class AnthropicJudge(ClaudeJudge):
    def __init__(self, model: str, connection: Connection) -> None:
        refuse_ignored_url(connection, "ANTHROPIC_BASE_URL", "Anthropic", ANTHROPIC_URL)
        key = Key.read(connection, "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
        route = Route.choose(connection, ANTHROPIC_URL, key)
        # The SDK adds /v1, which the address of an OpenAI-compatible server ends in.
        route = replace(route, url=re.sub(r"/v1/?(?=$|\?)", "", route.url.strip()))
        super().__init__("anthropic", model or DEFAULT_MODEL, route, connection)

    @cached_property
    def _sdk(self) -> AsyncAnthropic:
        key = self.endpoint.key() or "none"  # given none, the SDK would look for credentials
        from anthropic import AsyncAnthropic

        headers = None if self._route.to_vendor else {"Authorization": f"Bearer {key}"}
        return AsyncAnthropic(api_key=key, **self._client_options(self.endpoint.url, headers))

    async def check(self) -> None:
        listed = await self.endpoint.probe(self._sdk.models.list)
        if isinstance(listed, Rejection) and (listed.status == 401 or 300 <= listed.status < 400):
            raise self.endpoint.failure(listed)
