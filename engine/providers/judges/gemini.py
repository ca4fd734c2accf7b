"""Gemini through google-genai: the judge, on which search grounding and Vertex build."""

from __future__ import annotations

import re
import warnings
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import BaseModel

from engine.asking.prompting import answer_schema
from engine.asking.services import Connection, Reply, Request
from engine.errors import NoVerdict, ServiceUnusable, TryAgain, UsageError
from engine.providers.judges.base import Draft, RemoteJudge, TokenCount, goes_to
from engine.providers.transport.service import Key, Rejection, at
from engine.records import Cause, Usage

if TYPE_CHECKING:
    from google.genai import Client, types

DEFAULT_MODEL = "gemini-3-flash-preview"  # the paper's judge
GEMINI_URL = "https://generativelanguage.googleapis.com"
_API_VERSION = "v1beta"  # preview models and the -latest aliases are missing from v1
_HARMS = ("DANGEROUS_CONTENT", "HARASSMENT", "HATE_SPEECH", "SEXUALLY_EXPLICIT")
_FILTERS = re.compile("SAFETY|PROHIBITED_CONTENT|BLOCKLIST|SPII|RECITATION|ESCALATION|MODEL_ARMOR")
_VERTEX_SWITCHES = ("GOOGLE_GENAI_USE_ENTERPRISE", "GOOGLE_GENAI_USE_VERTEXAI")  # the first wins
_RETRY_DELAY = re.compile(r'"retryDelay": "(\d+(?:\.\d+)?)s"')
# Spending is limited over a rolling ten minutes, which the queue's seven pauses must outlast.
_SPEND_LIMIT_PAUSE = 90.0


class _Generation(BaseModel):
    """What we use of a reply."""

    model_version: str | None = None
    parts: list[Any] | None = at("candidates.0.content.parts")
    finish_reason: str | None = at("candidates.0.finish_reason")
    block_reason: str | None = at("prompt_feedback.block_reason")
    tier: str | None = at("usage_metadata.service_tier")
    vertex_tier: str | None = at("usage_metadata.traffic_type")
    input: TokenCount = at("usage_metadata.prompt_token_count")
    tool_input: TokenCount = at("usage_metadata.tool_use_prompt_token_count")
    cached: TokenCount = at("usage_metadata.cached_content_token_count")
    output: TokenCount = at("usage_metadata.candidates_token_count")
    thinking: TokenCount = at("usage_metadata.thoughts_token_count")

    def usage(self) -> Usage:
        return Usage(
            input=self.input + self.tool_input,
            cached=self.cached,
            output=self.output,
            thinking=self.thinking,
        )


class GeminiJudge(RemoteJudge):
    """The judge `gemini:MODEL`. Its safety filters are off, and it asks Google to store nothing."""

    family = "gemini"
    default_model = DEFAULT_MODEL
    model_pattern = r"(?!.*\.\.)\w[\w.-]*"
    model_noun = f"the name of a Gemini model, like {DEFAULT_MODEL}"
    efforts = ("minimal", "low", "medium", "high", "xhigh")
    has_flex = True
    optional_parts: ClassVar = {"store": r'Unknown name \\?"store'}  # a proxy may not know it

    def __init__(self, model: str, connection: Connection) -> None:
        super().__init__(model.removeprefix("models/"), connection)

    async def check(self) -> None:
        await self._check_with(partial(self._sdk.aio.models.get, model=self._model))

    async def answer(self, request: Request) -> Reply:
        self._refuse_classifier_prompt(request)
        # No temperature unless the user gives one: Gemini 3 can loop below its default.
        settings: dict[str, Any] = {"temperature": request.temperature}
        if request.prompt.form == "json":
            settings["response_mime_type"] = "application/json"
            settings["response_json_schema"] = answer_schema(request.question.answer_type)
        return self._read(await self._generate(request.prompt.text, settings))

    async def _generate(self, prompt: str, settings: dict[str, Any]) -> Any:
        def draft(refused: set[str]) -> Draft:
            config = self._config.model_copy(update=settings | dict.fromkeys(refused))
            optional = set() if config.store is None else {"store"}
            return {"contents": prompt, "config": config}, optional

        return await self._negotiate(draft, settings.get("temperature"))

    async def _send(self, body: dict[str, Any]) -> Any:
        return await self._sdk.aio.models.generate_content(model=self._model, **body)

    def _vendor(self, connection: Connection) -> tuple[str, Key]:
        env = connection.env
        switch = next((name for name in _VERTEX_SWITCHES if env.get(name)), "")
        if env.get(switch, "").lower() in ("true", "1") and goes_to(GEMINI_URL, connection):
            raise UsageError(
                f"{switch} asks for Vertex, and gemini would send text to the Gemini API, under "
                "other terms. Use --judge vertex:MODEL and evidence other than gemini, or unset it."
            )
        proxy = None if connection.base_url else env.get("GOOGLE_GEMINI_BASE_URL")
        return proxy or GEMINI_URL, Key.read(connection, "GEMINI_API_KEY", "GOOGLE_API_KEY")

    @cached_property
    def _sdk(self) -> Client:
        key = self._sdk_key()
        from google.genai import Client

        return Client(api_key=key, vertexai=False, http_options=self._http_options(_API_VERSION))

    def _http_options(self, api_version: str) -> types.HttpOptions:
        import httpx2
        from google.genai import types

        # The SDK warns of finish reasons newer than itself; `_read` reports them.
        warnings.filterwarnings("ignore", ".* is not a valid ", module=r"google\.genai")
        return types.HttpOptions(
            base_url=self.url,
            api_version=api_version,
            extra_body=self._fields or None,
            # Passed on to the server, which otherwise holds a flex call for ten minutes at most.
            timeout=round(self._deadlines.seconds * 1000) if self._flex else None,
            httpx_async_client=self._client,
            # Never used. Left to itself, the SDK builds one, and fails on a proxy it cannot use.
            httpx_client=httpx2.Client(transport=httpx2.BaseTransport()),
        )

    @cached_property
    def _config(self) -> types.GenerateContentConfig:
        from google.genai import types

        config: dict[str, Any] = {
            # A judge must be able to read what it judges.
            "safety_settings": [
                {"category": f"HARM_CATEGORY_{harm}", "threshold": "OFF"} for harm in _HARMS
            ],
            # Either would make billed requests that no cap sees.
            "automatic_function_calling": {"disable": True},
            "automatic_continuation": False,
            "max_output_tokens": self._most_tokens,
            "thinking_config": self._effort and {"thinking_level": self._effort.upper()},
        }
        if self.family == "gemini":  # Vertex takes its tier in a header, and has no `store`
            # Without `store`, the project's logging setting decides whether Google keeps the text.
            config |= {"store": False, "service_tier": "flex" if self._flex else None}
        return types.GenerateContentConfig(**config)

    def _read(self, response: types.GenerateContentResponse) -> Reply:
        if not (response.candidates or response.prompt_feedback or response.usage_metadata):
            raise self._garbled()
        found = self._parse(_Generation, response)
        texts = (part.text or "" for part in found.parts or () if not part.thought)
        text = self._clean("".join(texts))
        usage = self._billed(found.usage(), found.tier or found.vertex_tier)

        failed = partial(NoVerdict, reply=text, usage=usage)
        reason = self._clean(found.block_reason or found.finish_reason or "STOP")
        if reason == "PUP_LIMITED_DISABLED":
            raise ServiceUnusable(
                "Google has limited this account under its Prohibited Use Policy. Take it up with "
                "Google before judging more, or use a judge on your own server."
            )
        if found.block_reason or _FILTERS.fullmatch(reason):
            what = "prompt" if found.block_reason else "answer"
            raise failed(Cause.BLOCKED, f"{self.name} blocked the {what} ({reason}).")
        if reason in ("MAX_TOKENS", "CONTINUATION"):
            raise failed(Cause.TRUNCATED, self._out_of_tokens(self._most_tokens))
        if reason != "STOP":
            raise failed(Cause.SERVICE_ERROR, f"{self.name} stopped early ({reason}).")
        if not text.strip():
            raise failed(Cause.BLOCKED, f"{self.name} withheld its answer and gave no reason.")
        return Reply(text=text, usage=usage, model_version=self._clean(found.model_version) or None)

    def _counts_in_check(self, rejection: Rejection) -> bool:
        """A proxy may not serve the free request at all. Google's own 404 names its status."""
        return rejection.status not in (404, 405) or "NOT_FOUND" in rejection.code

    def _sort(self, rejection: Rejection) -> Exception:
        if rejection.status == 429:
            return self._sort_quota(rejection)
        names_the_key = "API_KEY" in rejection.details or "API key" in rejection.message
        if rejection.status == 400 and names_the_key:
            return rejection.stop(f"Check {self._key.variable}.")
        if rejection.status == 400 and "FAILED_PRECONDITION" in rejection.code:
            return rejection.stop("Check the key's billing and region.")
        return super()._sort(rejection)

    def _sort_quota(self, rejection: Rejection) -> Exception:
        if "spend-based rate limit" in rejection.message.lower():
            return TryAgain(rejection.sentence, after=_SPEND_LIMIT_PAUSE, rate_limited=True)
        if "PerDay" in rejection.details:
            return ServiceUnusable(
                f"The daily quota of {self.name} is spent. Run the same command when it resets, "
                "or enable billing for the key."
            )
        if re.search(r"limit: 0\b", rejection.message):
            return rejection.stop("The key's plan does not include this request.")
        if delay := _RETRY_DELAY.search(rejection.details):
            rejection.retry_after = float(delay[1])
        return rejection.try_again(rate_limited=True)

    def _naming_advice(self) -> str:
        return f"Name a current model, {self.family}:MODEL, that {self.url} serves."
