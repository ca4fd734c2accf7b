"""Gemini through google-genai: the judge, and the model that search grounding shares."""

from __future__ import annotations

import re
import warnings
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from engine.asking.prompting import answer_schema
from engine.asking.services import Connection, Reply, Request
from engine.errors import NoVerdict, ServiceUnusable, TryAgain, UsageError
from engine.providers.judges.base import Draft, RemoteJudge, Route
from engine.providers.transport.service import Key, Rejection
from engine.records import Cause, Usage
from engine.records.limits import MAX_TOKEN_COUNT

if TYPE_CHECKING:
    from google.genai import Client, types

DEFAULT_MODEL = "gemini-3-flash-preview"  # the paper's judge
GEMINI_URL = "https://generativelanguage.googleapis.com"
_API_VERSION = "v1beta"  # preview models and the -latest aliases are missing from v1
_HARMS = ("DANGEROUS_CONTENT", "HARASSMENT", "HATE_SPEECH", "SEXUALLY_EXPLICIT")
_FILTERS = {
    "SAFETY",
    "PROHIBITED_CONTENT",
    "BLOCKLIST",
    "SPII",
    "RECITATION",
    "ESCALATION",
    "MODEL_ARMOR",
}
_VERTEX_SWITCHES = ("GOOGLE_GENAI_USE_ENTERPRISE", "GOOGLE_GENAI_USE_VERTEXAI")  # the first wins
_RETRY_DELAY = re.compile(r'"retryDelay": "(\d+(?:\.\d+)?)s"')
_OPTIONAL = {"store": re.compile(r'Unknown name \\?"store')}  # a proxy may not know it
# Spending is limited over a rolling ten minutes, which the queue's seven pauses must outlast.
_SPEND_LIMIT_PAUSE = 90.0


@dataclass(frozen=True, slots=True)
class Generated:
    reply: Reply
    grounding: types.GroundingMetadata | None


class GeminiJudge(RemoteJudge):
    family = "gemini"
    efforts = ("minimal", "low", "medium", "high", "xhigh")
    has_flex = True

    def __init__(self, model: str, connection: Connection) -> None:
        name = model.removeprefix("models/") or DEFAULT_MODEL
        if not re.fullmatch(r"\w[\w.-]*", name, re.ASCII) or ".." in name:
            raise UsageError(f"{model!r} is not the name of a Gemini model, like {DEFAULT_MODEL}.")
        super().__init__(self.family, name, self._choose_route(connection), connection)

    async def check(self) -> None:
        found = await self.endpoint.probe(partial(self._sdk.aio.models.get, model=self._model))
        # A proxy may not serve this route at all; Google's own 404 names its status.
        if isinstance(found, Rejection) and (found.status not in (404, 405) or _no_model(found)):
            failure = self.endpoint.failure(found)
            if isinstance(failure, ServiceUnusable):
                raise failure

    async def answer(self, request: Request) -> Reply:
        self._require_general(request)
        # No temperature unless the user gives one: Gemini 3 can loop below its default.
        settings: dict[str, Any] = {"temperature": request.temperature}
        if request.prompt.form == "json":
            settings["response_mime_type"] = "application/json"
            settings["response_json_schema"] = answer_schema(request.question.answer_type)
        return (await self.generate(request.prompt.text, **settings)).reply

    async def generate(self, prompt: str, **settings: Any) -> Generated:
        generate = self._sdk.aio.models.generate_content
        config = self._config.model_copy(update=settings)

        def draft(refused: set[str]) -> Draft[types.GenerateContentResponse]:
            sent = config.model_copy(update={"store": None}) if refused else config
            send = partial(generate, model=self._model, contents=prompt, config=sent)
            return Draft(send, {} if sent.store is None else _OPTIONAL)

        return self._read(await self._negotiate(draft, config.temperature))

    def _choose_route(self, connection: Connection) -> Route:
        key = Key.read(connection, "GEMINI_API_KEY", "GOOGLE_API_KEY")
        route = Route.choose(connection, GEMINI_URL, key)
        switch = next((name for name in _VERTEX_SWITCHES if connection.env.get(name)), "")
        if route.to_vendor and connection.env.get(switch, "").lower() in ("true", "1"):
            raise UsageError(
                f"{switch} asks for Vertex, and gemini would send text to the Gemini API, under "
                "other terms. Use --judge vertex:MODEL and evidence other than gemini, or unset it."
            )
        proxy = connection.env.get("GOOGLE_GEMINI_BASE_URL")
        return replace(route, url=proxy) if proxy and not connection.base_url else route

    @cached_property
    def _sdk(self) -> Client:
        key = self.endpoint.key() or "none"  # given none, the SDK would look for Google's key
        from google.genai import Client

        return Client(api_key=key, vertexai=False, http_options=self._http_options(_API_VERSION))

    def _http_options(self, api_version: str) -> types.HttpOptions:
        import httpx2
        from google.genai import types

        # The SDK warns of finish reasons newer than itself; `_read` reports them.
        warnings.filterwarnings("ignore", ".* is not a valid ", module=r"google\.genai")
        return types.HttpOptions(
            base_url=self.endpoint.url,
            api_version=api_version,
            extra_body=self._fields or None,
            # Passed on to the server, which otherwise holds a flex call for ten minutes at most.
            timeout=round(self.endpoint.timeout * 1000) if self._flex else None,
            httpx_async_client=self.endpoint.client,
            # Never used. Left to itself, the SDK builds one, and fails on a proxy it cannot use.
            httpx_client=httpx2.Client(transport=httpx2.BaseTransport()),
        )

    def _service_settings(self) -> dict[str, Any]:
        """Without `store`, the project's logging setting decides whether Google keeps the text."""
        return {"store": False, "service_tier": "flex" if self._flex else None}

    @cached_property
    def _config(self) -> types.GenerateContentConfig:
        from google.genai import types

        return types.GenerateContentConfig.model_validate(
            {
                # A judge must be able to read what it judges.
                "safety_settings": [
                    {"category": f"HARM_CATEGORY_{harm}", "threshold": "OFF"} for harm in _HARMS
                ],
                # Either would make billed requests that no cap sees.
                "automatic_function_calling": {"disable": True},
                "automatic_continuation": False,
                "max_output_tokens": self._most_tokens,
                "thinking_config": self._effort and {"thinking_level": self._effort.upper()},
                **self._service_settings(),
            }
        )

    def _read(self, response: types.GenerateContentResponse) -> Generated:
        name, clean = self.endpoint.name, self.endpoint.clean
        if not (response.candidates or response.prompt_feedback or response.usage_metadata):
            raise self.endpoint.garbled()
        candidate = response.candidates[0] if response.candidates else None
        parts = candidate.content.parts if candidate and candidate.content else None
        text = clean("".join(part.text or "" for part in parts or () if not part.thought))
        usage = self._billed(_usage(response.usage_metadata), _tier(response.usage_metadata))
        counts = (usage.input, usage.cached, usage.output, usage.thinking)
        if not 0 <= min(counts) <= max(counts) <= MAX_TOKEN_COUNT:
            raise TryAgain(f"{name} sent a count of tokens that cannot be right.")
        failed = partial(NoVerdict, reply=text, usage=usage)

        block = response.prompt_feedback and response.prompt_feedback.block_reason
        finish = candidate and candidate.finish_reason
        reason = clean(block.value if block else finish.value if finish else "STOP")
        if reason == "PUP_LIMITED_DISABLED":
            raise ServiceUnusable(
                "Google has limited this account under its Prohibited Use Policy. Take it up with "
                "Google before judging more, or use a judge on your own server."
            )
        if block or reason in _FILTERS:
            what = "prompt" if block else "answer"
            raise failed(Cause.BLOCKED, f"{name} blocked the {what} ({reason}).")
        if reason in ("MAX_TOKENS", "CONTINUATION"):
            raise failed(Cause.TRUNCATED, self._out_of_tokens(self._most_tokens))
        if reason != "STOP":
            raise failed(Cause.SERVICE_ERROR, f"{name} stopped early ({reason}).")
        if candidate is None or not text.strip():
            raise failed(Cause.BLOCKED, f"{name} withheld its answer and gave no reason.")
        version = clean(response.model_version) if response.model_version else None
        reply = Reply(text=text, usage=usage, model_version=version)
        return Generated(reply, candidate.grounding_metadata)

    def _sort(self, rejection: Rejection) -> Exception | None:
        said = self.endpoint.said(rejection)
        if rejection.status == 429:
            if "spend-based rate limit" in rejection.message.lower():
                return TryAgain(said, after=_SPEND_LIMIT_PAUSE, rate_limited=True)
            if "PerDay" in rejection.details:
                return ServiceUnusable(
                    f"The daily quota of {self.endpoint.name} is spent. Run the same command when "
                    "it resets, or enable billing for the key."
                )
            if re.search(r"limit: 0\b", rejection.message):
                return ServiceUnusable(f"{said} The key's plan does not include this request.")
            delay = _RETRY_DELAY.search(rejection.details)
            after = float(delay[1]) if delay else rejection.retry_after
            return TryAgain(said, after=after, rate_limited=True)
        if rejection.status == 400 and (
            "API_KEY" in rejection.details or "API key" in rejection.message
        ):
            return self.endpoint.bad_key(rejection)
        if rejection.status == 400 and "FAILED_PRECONDITION" in rejection.code:
            return ServiceUnusable(f"{said} Check the key's billing and region.")
        return super()._sort(rejection)

    def _naming_advice(self) -> str:
        return f"Name a current model, {self.family}:MODEL, that {self.endpoint.url} serves."


def _no_model(rejection: Rejection) -> bool:
    return rejection.status == 404 and "NOT_FOUND" in rejection.code


def _usage(counts: types.GenerateContentResponseUsageMetadata | None) -> Usage:
    if counts is None:
        return Usage()
    return Usage(
        input=(counts.prompt_token_count or 0) + (counts.tool_use_prompt_token_count or 0),
        cached=counts.cached_content_token_count or 0,
        output=counts.candidates_token_count or 0,
        thinking=counts.thoughts_token_count or 0,
    )


def _tier(counts: types.GenerateContentResponseUsageMetadata | None) -> str | None:
    """The tier that served a call, as the Gemini API or Vertex names it."""
    tier = counts and (counts.service_tier or counts.traffic_type)
    return tier.value if tier and "unspecified" not in tier.value.lower() else None
