"""Claude through the anthropic package: what holds on any cloud, then Anthropic and Bedrock."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cache, cached_property, partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import BaseModel

from engine.asking.prompting import answer_schema
from engine.asking.questions import Answer
from engine.asking.services import Connection, Reply, Request
from engine.errors import NoVerdict, ServiceUnusable, UsageError
from engine.extras import install_hint
from engine.providers.judges.base import (
    CLAUDE_CACHE_MARK,
    USUAL_MOST_TOKENS,
    Draft,
    RemoteJudge,
    TokenCount,
    marked_content,
    refuse_ignored_url,
    without_custom_headers,
)
from engine.providers.models import CLAUDE_TEMPERATURE
from engine.providers.transport.service import Key, Rejection, at
from engine.records import Cause, Usage

if TYPE_CHECKING:
    from anthropic import AsyncAnthropic, AsyncAnthropicBedrock

ANTHROPIC_URL = "https://api.anthropic.com"
_SAMPLING = ("temperature", "top_p", "top_k")
_AWS_TOKEN = "AWS_BEARER_TOKEN_BEDROCK"
_AWS_SIGN_IN = f"Set {_AWS_TOKEN}, or sign in to AWS as for its own tools."
_NOT_CLAUDE = re.compile(r"(?!.*(anthropic|claude))[\w-]+\..+")  # an ARN may stand for Claude


class _Block(BaseModel):
    type: str
    text: str | None = None


class _Message(BaseModel):
    """What we rely on in a reply, of which the SDK checks nothing."""

    content: list[_Block]
    model: str | None = None
    stop_reason: str | None = None
    refusal_category: str | None = at("stop_details.category")
    uncached: TokenCount = at("usage.input_tokens")
    cached: TokenCount = at("usage.cache_read_input_tokens")
    cache_written: TokenCount = at("usage.cache_creation_input_tokens")
    output: TokenCount = at("usage.output_tokens")
    thinking: TokenCount = at("usage.output_tokens_details.thinking_tokens")

    def usage(self) -> Usage:
        thinking = min(self.thinking, self.output)  # it is counted as part of the output
        return Usage(
            input=self.uncached + self.cached + self.cache_written,
            cached=self.cached,
            cache_written=self.cache_written,
            output=self.output - thinking,
            thinking=thinking,
        )


class ClaudeJudge(RemoteJudge):
    efforts = ("low", "medium", "high", "xhigh", "max")
    optional_parts: ClassVar = {
        "cache_control": "cache_control|prompt caching",
        "schema": "output_config|output.format|schema|structured.output",
    }
    older_api: ClassVar[Mapping[str, str]] = {}
    """The fields by which a cloud is asked for the API's version of 2023."""
    always_older_api = False

    def __init__(self, model: str, connection: Connection) -> None:
        super().__init__(model, connection)
        self._most_tokens = self._most_tokens or USUAL_MOST_TOKENS
        if not isinstance(self._fields.get("output_config", {}), dict):
            raise UsageError("output_config under request_fields in seav.toml must be a table.")

    async def check(self) -> None:
        _ = self._sdk  # a cloud has no free request, but building the client finds its credentials

    async def answer(self, request: Request) -> Reply:
        self._refuse_classifier_prompt(request)
        reply = await self._negotiate(partial(self._draft, request), request.temperature)
        message, name = self._parse(_Message, reply), self.name
        texts = (block.text or "" for block in message.content if block.type == "text")
        text, usage = self._clean("".join(texts)), message.usage()

        failed = partial(NoVerdict, reply=text, usage=usage)
        reason = self._clean(message.stop_reason)
        if reason == "refusal":
            category = self._clean(message.refusal_category)
            why = f" ({category})" if category else ""
            raise failed(Cause.BLOCKED, f"The safeguards of {name} blocked the answer{why}.")
        if reason == "max_tokens":
            raise failed(Cause.TRUNCATED, self._out_of_tokens(self._most_tokens))
        if reason == "model_context_window_exceeded":
            raise failed(Cause.TOO_LONG, f"The prompt left {name} no room to finish its answer.")
        if reason == "schema_enforcement_failed":
            raise failed(Cause.UNPARSEABLE, f"{name} could not fit its answer to the schema.")
        if reason not in ("end_turn", "stop_sequence", ""):
            raise failed(Cause.SERVICE_ERROR, f"{name} stopped early ({reason}).")
        return Reply(text=text, usage=usage, model_version=self._clean(message.model) or None)

    def _client_options(self, url: str, headers: Mapping[str, Any] | None) -> dict[str, Any]:
        """`headers` replace those of `ANTHROPIC_CUSTOM_HEADERS`; None lets them through."""
        from anthropic import omit

        if headers is not None:
            headers = without_custom_headers("ANTHROPIC_CUSTOM_HEADERS", omit, headers)
        return {
            "base_url": url,
            "default_headers": headers,
            "http_client": self._client,
            "max_retries": 0,
            "timeout": None,  # we keep the time; left unset, the SDK makes long replies stream
            "open_telemetry": False,  # a variable could have it export the judged text
        }

    def _draft(self, request: Request, refused: set[str]) -> Draft:
        optional = self.optional_parts.keys() - refused
        if request.prompt.form != "json":
            optional.discard("schema")
        output = dict(self._fields.get("output_config", {}))
        if self._effort:
            output["effort"] = self._effort
        if "schema" in optional:
            output["format"] = _output_format(request.question.answer_type)
        mark = CLAUDE_CACHE_MARK if "cache_control" in optional else {}
        body = self._fields | ({"output_config": output} if output else {})
        body["messages"] = [{"role": "user", "content": marked_content(request.prompt, mark)}]
        if request.temperature not in (None, CLAUDE_TEMPERATURE):  # newer models take none
            body["temperature"] = request.temperature
        return body, optional

    async def _send(self, body: dict[str, Any]) -> Any:
        # The SDK's version of the API, 2026-10-21, rejects the sampling settings on every model.
        older = self.always_older_api or not body.keys().isdisjoint(_SAMPLING)
        return await self._sdk.messages.create(
            model=self._model,
            max_tokens=self._most_tokens,
            messages=(),  # they are in the body, which the SDK sends without walking through it
            extra_body={**self.older_api, **body} if older else body,
            extra_headers={"anthropic-version": "2023-06-01"} if older else None,
        )


@cache
def _output_format(answer_type: type[Answer]) -> dict[str, Any]:
    from anthropic import transform_schema

    # It moves `minimum` and `maximum`, which Claude rejects, into descriptions.
    return {"type": "json_schema", "schema": transform_schema(answer_schema(answer_type))}


class AnthropicJudge(ClaudeJudge):
    family = "anthropic"
    default_model = "claude-sonnet-5-5"
    needless_path = r"/v1/?(?=$|\?)"

    async def check(self) -> None:
        await self._check_with(self._sdk.models.list)

    def _vendor(self, connection: Connection) -> tuple[str, Key]:
        refuse_ignored_url(connection, "ANTHROPIC_BASE_URL", "Anthropic", ANTHROPIC_URL)
        return ANTHROPIC_URL, Key.read(connection, "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")

    @cached_property
    def _sdk(self) -> AsyncAnthropic:
        key = self._sdk_key()
        from anthropic import AsyncAnthropic

        headers = None if self._to_vendor else {"Authorization": f"Bearer {key}"}
        return AsyncAnthropic(api_key=key, **self._client_options(self.url, headers))


class BedrockJudge(ClaudeJudge):
    """Sends a bearer token if there is one, and otherwise signs with the AWS credentials."""

    family = "bedrock"
    model_pattern = r"\w[\w.:/-]*"
    model_noun = "the id of a Bedrock model"
    older_api: ClassVar = {"anthropic_version": "bedrock-2023-05-31"}
    always_older_api = True  # the newer is not served for Sonnet 4.6, Haiku 4.5 or older models

    def _vendor(self, connection: Connection) -> tuple[str, Key]:
        self._region = self._env.get("AWS_REGION") or self._env.get("AWS_DEFAULT_REGION") or ""
        if not (self._region or connection.base_url):
            raise ServiceUnusable("Bedrock needs a region. Set AWS_REGION, as in us-east-1.")
        if not re.fullmatch(r"[a-z0-9-]*", self._region):
            raise UsageError("AWS_REGION must look like us-east-1.")
        if _NOT_CLAUDE.fullmatch(self._model) and not connection.base_url:
            raise UsageError(
                f"bedrock: serves Claude only. For {self._model}, use --judge openai:MODEL with "
                "Bedrock's OpenAI-compatible address as --base-url, and its token in SEAV_API_KEY."
            )
        proxy = self._env.get("ANTHROPIC_BEDROCK_BASE_URL")
        url = proxy or f"https://bedrock-runtime.{self._region}.amazonaws.com"
        return url, Key.read(connection, _AWS_TOKEN, required=False)

    @property
    def _signs(self) -> bool:
        return self._to_vendor and not self._key.value

    @cached_property
    def _sdk(self) -> AsyncAnthropicBedrock:
        token = self._sdk_key()
        if self._signs and find_spec("boto3") is None:
            raise ServiceUnusable(f"Without {_AWS_TOKEN}, Bedrock needs {install_hint('bedrock')}")
        from anthropic import AsyncAnthropicBedrock

        options = self._client_options(self.url, {})
        sdk = AsyncAnthropicBedrock(api_key=token, aws_region=self._region, **options)
        if self._signs:  # set afterwards, or the SDK would take an empty variable for a token
            sdk.api_key = None
            sdk.aws_access_key = self._env.get("AWS_ACCESS_KEY_ID") or None
            sdk.aws_secret_key = self._env.get("AWS_SECRET_ACCESS_KEY") or None
            sdk.aws_session_token = self._env.get("AWS_SESSION_TOKEN") or None
        return sdk

    async def _send(self, body: dict[str, Any]) -> Any:
        if not self._signs:
            return await super()._send(body)
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            return await super()._send(body)
        except (BotoCoreError, ClientError, RuntimeError) as error:
            if isinstance(error, RuntimeError) and "credentials" not in str(error):
                raise
            problem = str(error).rstrip(".")
        raise ServiceUnusable(f"{self.name} has no usable credentials: {problem}. {_AWS_SIGN_IN}")

    def _sort(self, rejection: Rejection) -> Exception:
        if rejection.status in (401, 403) and self._signs:
            # A complaint about a signature goes on to quote the request, session token and all.
            complaint = rejection.sentence.partition(" The Canonical String")[0]
            return ServiceUnusable(
                f"{complaint} Check the account's access to the model. {_AWS_SIGN_IN}"
            )
        return super()._sort(rejection)

    def _naming_advice(self) -> str:
        return (
            "Give the id of a Claude model or inference profile that this region serves, as in "
            "bedrock:us.anthropic.MODEL."
        )
