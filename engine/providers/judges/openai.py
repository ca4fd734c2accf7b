"""OpenAI, and any server that speaks its API, through the openai package."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, Field

from engine.asking.prompting import answer_schema, digest
from engine.asking.services import Connection, Reply, Request
from engine.errors import NoVerdict, TryAgain, suggestion
from engine.providers.judges.base import (
    CLAUDE_CACHE_MARK,
    TOO_LONG,
    USUAL_MOST_TOKENS,
    Draft,
    RemoteJudge,
    Route,
    TokenCount,
    marked_content,
    refuse_ignored_url,
    without_custom_headers,
)
from engine.providers.models import gpt_version, takes_cache_breakpoint
from engine.providers.transport.service import Key, Rejection
from engine.records import Cause, Usage

if TYPE_CHECKING:
    from openai import AsyncOpenAI, RequestOptions

OPENAI_URL = "https://api.openai.com/v1"
_SMALLEST_CONTEXT = 2000
_LIMITS = ("max_tokens", "max_completion_tokens")
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minItems", "maxItems")
_BOUND = rf"\b({'|'.join(_BOUNDS)})\b"
# In the order in which to give them up, with the words by which a complaint names each.
_OPTIONAL = {
    name: re.compile(naming, re.IGNORECASE)
    for name, naming in {
        "bounds": rf"{_BOUND}.*(not |un)support|(not |un)support.*{_BOUND}",
        "json_schema": "response_format|schema|structured.output|grammar",
        "json_object": "response_format|json_object|json mode",
        "temperature": "temperature",
        "cache_mark": "prompt_cache|cache_control",
        "store": r"^store$|['\"`]store['\"`]|[:,] store\b",
        "safety_identifier": "safety_identifier",
        "max_tokens": f"max_tokens|{TOO_LONG.pattern}",
        "max_completion_tokens": "max_completion_tokens",
    }.items()
}
_GPT_CACHE_MARK = {"prompt_cache_breakpoint": {"mode": "explicit"}}
_START_TOKEN = "<s>"


# The SDK checks nothing in a reply, so these say what we rely on.
class _Details(BaseModel):
    cached_tokens: TokenCount | None = None
    cache_write_tokens: TokenCount | None = None
    reasoning_tokens: TokenCount | None = None


class _CompletionUsage(BaseModel):
    prompt_tokens: TokenCount | None = None
    completion_tokens: TokenCount | None = None
    prompt_tokens_details: _Details | None = None
    completion_tokens_details: _Details | None = None

    def counted(self) -> Usage:
        output, prompt = self.completion_tokens or 0, self.prompt_tokens_details or _Details()
        thinking = min((self.completion_tokens_details or _Details()).reasoning_tokens or 0, output)
        return Usage(
            input=self.prompt_tokens or 0,
            cached=prompt.cached_tokens or 0,
            cache_written=prompt.cache_write_tokens or 0,
            output=output - thinking,
            thinking=thinking,
        )


class _ContentPart(BaseModel):
    text: str = ""


class _ChatMessage(BaseModel):
    content: str | list[_ContentPart] | None = None
    refusal: str | None = None


class _CompletionChoice(BaseModel):
    finish_reason: str | None = None
    message: _ChatMessage | None = None
    text: str | None = None

    def said(self) -> str:
        content = (self.message and self.message.content) or self.text or ""
        return content if isinstance(content, str) else "".join(part.text for part in content)


class _Completion(BaseModel):
    choices: list[_CompletionChoice] = Field(min_length=1)
    model: str | None = None
    service_tier: str | None = None
    usage: _CompletionUsage | None = None


class _Model(BaseModel):
    id: str


class _Models(BaseModel):
    data: list[_Model]


class OpenAIJudge(RemoteJudge):
    family = "openai"
    default_model = "gpt-6.1-sol"
    has_flex = True

    def __init__(self, model: str, connection: Connection) -> None:
        model = model or self.default_model
        super().__init__(self.family, model, self._choose_route(connection), connection)
        self._served: list[str] = []
        self._builder = _RequestBuilder(
            model=model,
            hosted=self._route.to_vendor or self.family != "openai",
            is_gpt=gpt_version(self.identity.spec) is not None,
            cache_mark=_cache_mark(self.identity.spec),
            most_tokens=self._most_tokens,
            effort=self._effort,
            flex=self._flex,
            fields=self._fields,
        )

    async def check(self) -> None:
        # An unlisted model is no fault: llama.cpp answers to any name.
        listed = await self.endpoint.probe(
            partial(self._sdk.models.list, extra_headers=self._keyless())
        )
        if not isinstance(listed, Rejection):
            with suppress(TryAgain):
                models = self.endpoint.read(_Models, listed).data
                self._served = [self.endpoint.clean(each.id) for each in models]
        elif listed.status == 401 or 300 <= listed.status < 400:
            raise self.endpoint.failure(listed)

    async def answer(self, request: Request) -> Reply:
        sent: dict[str, Any] = {}

        def draft(refused: set[str]) -> Draft[object]:
            nonlocal sent
            sent, optional = self._builder.build(request, refused)
            return Draft(self._sender(sent), optional)

        reply = await self._negotiate(draft, request.temperature)
        limit = next((sent[name] for name in _LIMITS if isinstance(sent.get(name), int)), None)
        return self._read(self.endpoint.read(_Completion, reply), request, limit)

    def _choose_route(self, connection: Connection) -> Route:
        refuse_ignored_url(connection, "OPENAI_BASE_URL", "OpenAI", OPENAI_URL)
        return Route.choose(connection, OPENAI_URL, Key.read(connection, "OPENAI_API_KEY"))

    @cached_property
    def _sdk(self) -> AsyncOpenAI:
        key = self.endpoint.key() or "none"  # given none, the SDK would look for OpenAI's key
        from openai import AsyncOpenAI

        own_key = {"Authorization": f"Bearer {key}"}
        return AsyncOpenAI(
            api_key=key,
            base_url=self.endpoint.url,
            default_headers=None if self._route.to_vendor else only_these_headers(own_key),
            http_client=self.endpoint.client,
            max_retries=0,
        )

    def _sender(self, body: Mapping[str, Any]) -> Callable[[], Awaitable[object]]:
        if "prompt" in body:
            # The SDK is retiring its method for bare completions, on which the classifiers rely.
            options: RequestOptions = {
                "headers": self._keyless(),
                "security": {"bearer_auth": True},
            }
            return partial(
                self._sdk.post, "/completions", cast_to=object, body=body, options=options
            )
        return partial(
            self._sdk.chat.completions.create,
            model=self._model,
            messages=(),  # in the body, which the SDK sends without walking through it
            extra_body=body,  # the user's own fields are not among the SDK's arguments
            extra_headers=self._keyless(),
        )

    def _keyless(self) -> dict[str, Any]:
        """The SDK insists on a key, unless each request waives it."""
        from openai import omit

        return {} if self.endpoint.key() else {"Authorization": omit}

    def _objected_to(
        self, rejection: Rejection, optional: Mapping[str, re.Pattern[str]]
    ) -> set[str]:
        dropped = super()._objected_to(rejection, optional)
        no_room = "max_tokens" in dropped and TOO_LONG.search(rejection.message)
        over_quota = "Request too large" in rejection.message and not optional.keys().isdisjoint(
            _LIMITS
        )
        return set(_LIMITS) if no_room or over_quota else dropped

    def _read(self, completion: _Completion, request: Request, limit: int | None) -> Reply:
        choice, name, clean = completion.choices[0], self.endpoint.name, self.endpoint.clean
        text, refusal = clean(choice.said()), choice.message and choice.message.refusal
        usage = self._billed(
            (completion.usage or _CompletionUsage()).counted(), completion.service_tier
        )
        failed = partial(NoVerdict, reply=clean(refusal or text), usage=usage)
        if refusal:
            raise failed(Cause.JUDGE_REFUSED, f"{name} refused to assess this text.")
        if choice.finish_reason == "content_filter":
            raise failed(Cause.BLOCKED, f"The content filter of {name} blocked the answer.")
        if choice.finish_reason == "length" and not request.prompt.for_classifier:
            raise failed(Cause.TRUNCATED, self._out_of_tokens(limit))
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

    def _naming_advice(self) -> str:
        return (
            f"Check the model's name, and the address {self.endpoint.url} (most end in /v1). "
            + suggestion(self._model, self._served[:20])
        )


def only_these_headers(wanted: Mapping[str, str]) -> dict[str, Any]:
    """For a server that is not OpenAI's: the SDK would send it OpenAI's from the environment."""
    from openai import omit

    theirs = dict.fromkeys(("Authorization", "OpenAI-Organization", "OpenAI-Project"), omit)
    return without_custom_headers("OPENAI_CUSTOM_HEADERS", omit, {**theirs, **wanted})


@dataclass(frozen=True, slots=True, kw_only=True)
class _RequestBuilder:
    """The body of a request, and the parts of it that a server may turn down."""

    model: str
    hosted: bool
    """By OpenAI or Azure."""
    is_gpt: bool
    cache_mark: Mapping[str, Any]
    """What tells this model's provider to cache a part of a message; empty if nothing does."""
    most_tokens: int | None
    effort: str | None
    flex: bool
    fields: Mapping[str, Any]
    """The user's own, which replace ours."""

    def build(
        self, request: Request, refused: set[str]
    ) -> tuple[dict[str, Any], dict[str, re.Pattern[str]]]:
        """The body without the refused parts, and those that it could still do without."""
        prompt = request.prompt
        body: dict[str, Any] = {"model": self.model}
        mark = {} if prompt.for_classifier or "cache_mark" in refused else self.cache_mark
        if prompt.form == "completion":
            # Servers put the start token before a bare prompt, and a second changes the answers.
            body["prompt"] = prompt.text.removeprefix(_START_TOKEN)
        else:
            turns = prompt.turns or [("user", marked_content(prompt, mark))]
            body["messages"] = [{"role": role, "content": text} for role, text in turns]

        ours = self._defaults(request, refused)
        optional = {name for name in ours if name not in self.fields}
        if mark:
            optional.add("cache_mark")
        if mark is _GPT_CACHE_MARK:
            # In the default mode each prompt would be cached whole, at a surcharge.
            ours["prompt_cache_options"] = {"mode": "explicit"}
            ours["prompt_cache_key"] = _cache_key(prompt.fixed)
        if prompt.for_classifier:
            ours["max_tokens"] = prompt.reply_tokens
        elif prompt.form == "json" and "response_format" not in self.fields:
            response_format, parts = _response_format(request, refused)
            ours |= response_format
            optional |= parts

        chosen = {
            "temperature": request.temperature,
            "reasoning_effort": None if prompt.for_classifier else self.effort,
            "service_tier": "flex" if self.flex else None,
        }
        chosen = {name: value for name, value in chosen.items() if value is not None}
        droppable = {name: _OPTIONAL[name] for name in _OPTIONAL if name in optional - {*chosen}}
        return ours | dict(self.fields) | chosen | body, droppable

    def _defaults(self, request: Request, refused: set[str]) -> dict[str, Any]:
        ours: dict[str, Any] = {}
        classifying = request.prompt.for_classifier
        if not request.sampled:
            ours["temperature"] = 0
        if request.prompt.form != "completion":
            ours["store"] = False  # else the project's logging setting decides
        if self.hosted or self.is_gpt:
            # OpenAI can then suspend this identifier alone, and not the whole organisation.
            ours["safety_identifier"] = "seav"
        # A small model can repeat itself until its context is full, so it gets a limit. OpenAI and
        # Azure would count all of a limit against the tokens allowed a minute.
        limit = self.most_tokens or (None if self.hosted or self.is_gpt else USUAL_MOST_TOKENS)
        spellings = [name for name in _LIMITS[self.hosted :] if name not in refused]
        if limit and spellings and not classifying and self.fields.keys().isdisjoint(_LIMITS):
            ours[spellings[0]] = limit
        return {name: value for name, value in ours.items() if name not in refused}


def _cache_mark(judge: str) -> Mapping[str, Any]:
    if takes_cache_breakpoint(judge):
        return _GPT_CACHE_MARK
    return CLAUDE_CACHE_MARK if "claude" in judge else {}  # a router passes it on


@cache
def _cache_key(fixed: str) -> str:
    """Requests with one key go to the machines that have their fixed text."""
    return f"seav-{digest(fixed)}"


def _response_format(request: Request, refused: set[str]) -> tuple[dict[str, Any], set[str]]:
    if "json_schema" in refused:
        if "json_object" in refused:
            return {}, set()
        return {"response_format": {"type": "json_object"}}, {"json_object"}
    schema = answer_schema(request.question.answer_type)
    if "bounds" in refused:  # as Claude does, behind a router. The prompt still gives them.
        schema = _unbounded(schema)
    name = re.sub(r"[^\w-]", "_", schema["title"], flags=re.ASCII)
    asked = {"type": "json_schema", "json_schema": {"name": name, "strict": True, "schema": schema}}
    return {"response_format": asked}, {"json_schema", "bounds"} - refused


def _unbounded(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_unbounded(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: _unbounded(value)
        for key, value in schema.items()
        if key not in _BOUNDS or isinstance(value, dict)  # a property may bear such a name
    }
