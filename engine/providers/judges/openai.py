"""The judges that use the openai package: OpenAI, Azure, and any server that speaks their API."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, Field

from engine.asking.prompting import answer_schema, digest
from engine.asking.services import Connection, Reply, Request
from engine.errors import NoVerdict, ServiceUnusable, TryAgain, suggestion
from engine.providers.judges.base import (
    CLAUDE_CACHE_MARK,
    TOO_LONG,
    USUAL_MOST_TOKENS,
    Draft,
    RemoteJudge,
    TokenCount,
    marked_content,
    refuse_ignored_url,
    without_custom_headers,
)
from engine.providers.models import gpt_version, takes_cache_breakpoint
from engine.providers.transport.service import Key, Rejection, at
from engine.records import Cause, Usage

if TYPE_CHECKING:
    from openai import AsyncOpenAI

OPENAI_URL = "https://api.openai.com/v1"
_AZURE_API_VERSION = "2025-04-01-preview"  # has both strict schemas and reasoning effort
_AZURE_TOKEN = "AZURE_OPENAI_AD_TOKEN"
_SMALLEST_CONTEXT = 2000
_LIMITS = ("max_tokens", "max_completion_tokens")
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minItems", "maxItems")
_BOUND = rf"\b({'|'.join(_BOUNDS)})\b"
_OPTIONAL_PARTS = {
    "bounds": rf"{_BOUND}.*(not |un)support|(not |un)support.*{_BOUND}",
    "json_schema": "response_format|schema|structured.output|grammar",
    "json_object": "response_format|json_object|json mode",
    "temperature": "temperature",
    "cache_mark": "prompt_cache|cache_control",
    "store": r"^store$|['\"`]store['\"`]|[:,] store\b",
    "safety_identifier": "safety_identifier",
    "max_tokens": f"max_tokens|{TOO_LONG.pattern}",
    "max_completion_tokens": "max_completion_tokens",
}
_GPT_CACHE_MARK = {"prompt_cache_breakpoint": {"mode": "explicit"}}
_START_TOKEN = "<s>"


class _Part(BaseModel):
    text: str = ""


class _Choice(BaseModel):
    finish_reason: str | None = None
    content: str | list[_Part] | None = at("message.content")
    refusal: str | None = at("message.refusal")
    text: str | None = None


class _Completion(BaseModel):
    """What we rely on in a reply, of which the SDK checks nothing."""

    choices: list[_Choice] = Field(min_length=1)
    model: str | None = None
    service_tier: str | None = None
    input: TokenCount = at("usage.prompt_tokens")
    cached: TokenCount = at("usage.prompt_tokens_details.cached_tokens")
    cache_written: TokenCount = at("usage.prompt_tokens_details.cache_write_tokens")
    output: TokenCount = at("usage.completion_tokens")
    thinking: TokenCount = at("usage.completion_tokens_details.reasoning_tokens")

    def usage(self) -> Usage:
        thinking = min(self.thinking, self.output)  # it is counted as part of the output
        return Usage(
            input=self.input,
            cached=self.cached,
            cache_written=self.cache_written,
            output=self.output - thinking,
            thinking=thinking,
        )


class OpenAIJudge(RemoteJudge):
    family = "openai"
    default_model = "gpt-6.1-sol"
    has_flex = True
    optional_parts = _OPTIONAL_PARTS

    def __init__(self, model: str, connection: Connection) -> None:
        super().__init__(model, connection)
        self._served: list[str] = []
        self._hosted = self._to_vendor or self.family == "azure"
        self._reaches_openai = self._hosted or gpt_version(self.name) is not None
        self._cache_mark: Mapping[str, Any] = {}
        if takes_cache_breakpoint(self.name):
            self._cache_mark = _GPT_CACHE_MARK
        elif "claude" in self.name:  # a router passes the mark on
            self._cache_mark = CLAUDE_CACHE_MARK

    async def check(self) -> None:
        listed = await self._check_with(
            partial(self._sdk.models.list, extra_headers=self._key_waiver())
        )
        # The list is only for suggestions: a server may have none, or answer to any name.
        with suppress(AttributeError, TypeError):
            self._served = [self._clean(each.id) for each in listed.data]

    async def answer(self, request: Request) -> Reply:
        reply = await self._negotiate(partial(self._draft, request), request.temperature)
        completion = self._parse(_Completion, reply)
        choice = completion.choices[0]
        content = choice.content or choice.text or ""
        if isinstance(content, list):
            content = "".join(part.text for part in content)
        text = self._clean(choice.refusal or content)
        usage = self._billed(completion.usage(), completion.service_tier)

        failed = partial(NoVerdict, reply=text, usage=usage)
        if choice.refusal:
            raise failed(Cause.JUDGE_REFUSED, f"{self.name} refused to assess this text.")
        if choice.finish_reason == "content_filter":
            raise failed(Cause.BLOCKED, f"The content filter of {self.name} blocked the answer.")
        if choice.finish_reason == "length" and not request.prompt.for_classifier:
            limit = max(self._token_limit(self._refused).values(), default=None)
            raise failed(Cause.TRUNCATED, self._out_of_tokens(limit))
        if choice.finish_reason == "error":
            raise TryAgain(f"{self.name} failed part-way through its answer.")
        # Ollama silently cuts a prompt to fit its context. Every word is at least one token.
        if _SMALLEST_CONTEXT <= usage.input < len(request.prompt.text.split()):
            raise failed(
                Cause.TOO_LONG,
                f"{self.name} read only {usage.input} tokens of the prompt. "
                "Raise its context size.",
            )
        return Reply(text=text, usage=usage, model_version=self._clean(completion.model) or None)

    def _vendor(self, connection: Connection) -> tuple[str, Key]:
        refuse_ignored_url(connection, "OPENAI_BASE_URL", "OpenAI", OPENAI_URL)
        return OPENAI_URL, Key.read(connection, "OPENAI_API_KEY")

    @cached_property
    def _sdk(self) -> AsyncOpenAI:
        key = self._sdk_key()
        from openai import AsyncOpenAI

        own_key = {"Authorization": f"Bearer {key}"}
        return AsyncOpenAI(
            api_key=key,
            base_url=self.url,
            default_headers=None if self._to_vendor else _only_these_headers(own_key),
            http_client=self._client,
            max_retries=0,
        )

    def _draft(self, request: Request, refused: set[str]) -> Draft:
        """seav's defaults, then the user's request fields, then what the command chose."""
        prompt, body = request.prompt, self._defaults(request, refused)
        optional = body.keys() - self._fields.keys()
        mark = {} if prompt.for_classifier or "cache_mark" in refused else self._cache_mark
        if mark:
            optional.add("cache_mark")
        if mark is _GPT_CACHE_MARK:
            # In the default mode each prompt would be cached whole, at a surcharge.
            body["prompt_cache_options"] = {"mode": "explicit"}
            body["prompt_cache_key"] = _cache_key(prompt.fixed)
        if prompt.for_classifier:
            body["max_tokens"] = prompt.reply_tokens
        elif prompt.form == "json" and "response_format" not in self._fields:
            response_format, parts = _response_format(request, refused)
            body |= response_format
            optional |= parts

        body |= {**self._fields, "model": self._model}
        if request.temperature is not None:
            body["temperature"] = request.temperature
        if self._effort and not prompt.for_classifier:
            body["reasoning_effort"] = self._effort
        if self._flex:
            body["service_tier"] = "flex"
        if prompt.form == "completion":
            # Servers put the start token before a bare prompt, and a second changes the answers.
            body["prompt"] = prompt.text.removeprefix(_START_TOKEN)
        else:
            turns = prompt.turns or [("user", marked_content(prompt, mark))]
            body["messages"] = [{"role": role, "content": text} for role, text in turns]
        return body, optional

    def _defaults(self, request: Request, refused: set[str]) -> dict[str, Any]:
        ours: dict[str, Any] = {} if request.prompt.for_classifier else self._token_limit(refused)
        if request.temperature is None and not request.sampled:
            ours["temperature"] = 0
        if request.prompt.form != "completion":
            ours["store"] = False  # else the project's logging setting decides
        if self._reaches_openai:
            # OpenAI can then suspend this identifier alone, and not the whole organisation.
            ours["safety_identifier"] = "seav"
        return {name: value for name, value in ours.items() if name not in refused}

    def _token_limit(self, refused: set[str]) -> dict[str, int]:
        """The field that limits a reply's length, if we send one.

        A small model can repeat itself until its context is full, so it gets a limit. OpenAI and
        Azure would count all of a limit against the tokens allowed a minute.
        """
        limit = self._most_tokens or (None if self._reaches_openai else USUAL_MOST_TOKENS)
        if limit and self._fields.keys().isdisjoint(_LIMITS):
            for name in ("max_completion_tokens",) if self._hosted else _LIMITS:
                if name not in refused:
                    return {name: limit}
        return {}

    async def _send(self, body: dict[str, Any]) -> Any:
        if "prompt" in body:
            # The SDK is retiring its method for bare completions, on which the classifiers rely.
            return await self._sdk.post(
                "/completions",
                cast_to=object,
                body=body,
                options={"headers": self._key_waiver(), "security": {"bearer_auth": True}},
            )
        # As `extra_body`, the SDK sends the user's own fields too, and does not walk the messages.
        return await self._sdk.chat.completions.create(
            model=self._model, messages=(), extra_body=body, extra_headers=self._key_waiver()
        )

    def _key_waiver(self) -> dict[str, Any]:
        """The SDK insists on a key, unless each request waives it."""
        from openai import omit

        return {} if self._key.value else {"Authorization": omit}

    def _objected_to(self, rejection: Rejection, optional: set[str]) -> set[str]:
        """A limit for which the context or the quota has no room goes under both its names."""
        dropped = super()._objected_to(rejection, optional)
        no_room = "max_tokens" in dropped and TOO_LONG.search(rejection.message)
        over_quota = "Request too large" in rejection.message and optional.intersection(_LIMITS)
        return set(_LIMITS) if no_room or over_quota else dropped

    def _naming_advice(self) -> str:
        advice = f"Check the model's name, and the address {self.url} (most end in /v1)."
        return f"{advice} {suggestion(self._model, self._served[:20])}"


class AzureJudge(OpenAIJudge):
    family = "azure"
    default_model = ""  # a deployment has the name that its owner gave it
    model_pattern = r"\w[\w.-]*"
    model_noun = "the name of an Azure deployment"
    needless_path = r"(?<!/)/openai(/deployments/.*|/v1/?|/)?$"
    has_flex = False

    def _vendor(self, connection: Connection) -> tuple[str, Key]:
        resource = self._env.get("AZURE_OPENAI_ENDPOINT", "").strip()
        if not (resource or connection.base_url):
            raise ServiceUnusable(
                "Azure needs the address of your resource. Set AZURE_OPENAI_ENDPOINT, as in "
                "https://NAME.openai.azure.com."
            )
        return resource, Key.read(connection, "AZURE_OPENAI_API_KEY", _AZURE_TOKEN)

    @cached_property
    def _sdk(self) -> AsyncOpenAI:
        key = self._sdk_key()
        from openai import AsyncAzureOpenAI

        is_token = self._key.variable == _AZURE_TOKEN
        own_key = {"Authorization": f"Bearer {key}"} if is_token else {"api-key": key}
        return AsyncAzureOpenAI(
            azure_endpoint=self.url,
            api_version=self._env.get("OPENAI_API_VERSION") or _AZURE_API_VERSION,
            api_key=None if is_token else key,
            azure_ad_token=key if is_token else None,
            default_headers=_only_these_headers(own_key),
            http_client=self._client,
            max_retries=0,
        )

    def _naming_advice(self) -> str:
        return (
            "Check the deployment's name, which need not be its model's, OPENAI_API_VERSION, and "
            f"the address {self.url}."
        )


def _only_these_headers(wanted: Mapping[str, str]) -> dict[str, Any]:
    """For a server that is not OpenAI's: the SDK would send it OpenAI's from the environment."""
    from openai import omit

    theirs = dict.fromkeys(("Authorization", "OpenAI-Organization", "OpenAI-Project"), omit)
    return without_custom_headers("OPENAI_CUSTOM_HEADERS", omit, {**theirs, **wanted})


@cache
def _cache_key(fixed: str) -> str:
    """Requests with one key go to the machines that have their fixed text."""
    return f"seav-{digest(fixed)}"


def _response_format(request: Request, refused: set[str]) -> Draft:
    """The strictest way of asking for JSON that the server has not refused."""
    if "json_object" in refused:
        return {}, set()
    if "json_schema" in refused:
        return {"response_format": {"type": "json_object"}}, {"json_object"}
    schema = answer_schema(request.question.answer_type)
    if "bounds" in refused:  # as Claude does, behind a router. The prompt still gives them.
        schema = _without_bounds(schema)
    name = re.sub(r"[^\w-]", "_", schema["title"], flags=re.ASCII)
    asked = {"type": "json_schema", "json_schema": {"name": name, "strict": True, "schema": schema}}
    return {"response_format": asked}, {"json_schema", "bounds"} - refused


def _without_bounds(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_without_bounds(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: _without_bounds(value)
        for key, value in schema.items()
        if key not in _BOUNDS or isinstance(value, dict)  # a property may bear such a name
    }
