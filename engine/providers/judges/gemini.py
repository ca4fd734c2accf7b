"""Gemini through google-genai: the judge, and the model that search grounding shares."""

from __future__ import annotations

import re
import warnings
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from engine.asking.prompting import answer_schema
from engine.asking.services import Connection, Identity, Reply, Request
from engine.errors import NoVerdict, ServiceUnusable, TryAgain, UsageError
from engine.providers.transport.endpoint import Endpoint, Key, host_of
from engine.providers.transport.rejection import Rejection
from engine.records import Cause, Usage
from engine.records.limits import MAX_TOKEN_COUNT

if TYPE_CHECKING:
    from google.genai import Client, types

DEFAULT_MODEL = "gemini-3-flash-preview"  # the paper's judge
GEMINI_URL = "https://generativelanguage.googleapis.com"
_API_VERSION = "v1beta"  # preview models and the -latest aliases are missing from v1
_HARMS = ("DANGEROUS_CONTENT", "HARASSMENT", "HATE_SPEECH", "SEXUALLY_EXPLICIT")
_FILTERS = {"SAFETY", "PROHIBITED_CONTENT", "BLOCKLIST", "SPII", "RECITATION", "ESCALATION"}
_RETRY_DELAY = re.compile(r'"retryDelay": "(\d+(?:\.\d+)?)s"')


@dataclass(frozen=True, slots=True)
class Generated:
    reply: Reply
    grounding: types.GroundingMetadata | None


class GeminiModel:
    concurrency = 32

    def __init__(self, model: str, connection: Connection, base_url: str | None = None) -> None:
        self._model = model.removeprefix("models/") or DEFAULT_MODEL
        if not re.fullmatch(r"\w[\w.-]*", self._model, re.ASCII) or ".." in self._model:
            raise UsageError(f"{model!r} is not the name of a Gemini model, like {DEFAULT_MODEL}.")
        if base_url and host_of(base_url) != host_of(GEMINI_URL):
            key = Key.read(connection, "SEAV_API_KEY", required=False)
        else:
            key = Key.read(connection, "GEMINI_API_KEY", "GOOGLE_API_KEY")
        url = base_url or connection.env.get("GOOGLE_GEMINI_BASE_URL") or GEMINI_URL
        self.endpoint = Endpoint(
            f"gemini:{self._model}", url, connection, key=key, sort=self._sort, timeout=300
        )
        self.identity = Identity(spec=self.endpoint.name, endpoint=self.endpoint.url)

    async def check(self) -> None:
        found = await self.endpoint.probe(partial(self._sdk.aio.models.get, model=self._model))
        # A proxy may not serve this route at all; Google's own 404 names its status.
        if isinstance(found, Rejection) and (found.status not in (404, 405) or _no_model(found)):
            failure = self.endpoint.failure(found)
            if isinstance(failure, ServiceUnusable):
                raise failure

    async def aclose(self) -> None:
        self.__dict__.pop("_sdk", None)
        await self.endpoint.aclose()

    async def generate(self, prompt: str, **settings: Any) -> Generated:
        config = self._config.model_copy(update=settings)
        generate = self._sdk.aio.models.generate_content
        response = await self.endpoint.attempt(
            partial(generate, model=self._model, contents=prompt, config=config)
        )
        return self._read(response)

    @cached_property
    def _sdk(self) -> Client:
        key = self.endpoint.key() or "none"  # given none, the SDK would look for Google's key
        import httpx2
        from google.genai import Client, types

        # The SDK warns of finish reasons newer than itself; `_read` reports them.
        warnings.filterwarnings("ignore", ".* is not a valid ", module=r"google\.genai")
        options = types.HttpOptions(
            base_url=self.endpoint.url,
            api_version=_API_VERSION,
            httpx_async_client=self.endpoint.client,
            # Never used. Left to itself, the SDK builds one, and fails on a proxy it cannot use.
            httpx_client=httpx2.Client(transport=httpx2.BaseTransport()),
        )
        return Client(api_key=key, vertexai=False, http_options=options)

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
            }
        )

    def _read(self, response: types.GenerateContentResponse) -> Generated:
        name, clean = self.endpoint.name, self.endpoint.clean
        if not (response.candidates or response.prompt_feedback or response.usage_metadata):
            raise self.endpoint.garbled()
        candidate = response.candidates[0] if response.candidates else None
        parts = candidate.content.parts if candidate and candidate.content else None
        text = clean("".join(part.text or "" for part in parts or () if not part.thought))
        usage = _usage(response.usage_metadata)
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
            raise failed(Cause.TRUNCATED, f"{name} ran out of tokens before it finished.")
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
        if _no_model(rejection):
            return ServiceUnusable(f"{said} Name a current model: gemini:MODEL.")
        if rejection.status == 400:
            if "API_KEY" in rejection.details or "API key" in rejection.message:
                return self.endpoint.bad_key(rejection)
            if "FAILED_PRECONDITION" in rejection.code:
                return ServiceUnusable(f"{said} Check the key's billing and region.")
            if re.search(r"token count.*exceeds|payload size exceeds", rejection.message):
                return NoVerdict(Cause.TOO_LONG, said)
        return None


class GeminiJudge(GeminiModel):
    def __init__(self, model: str, connection: Connection) -> None:
        super().__init__(model, connection, connection.base_url)

    async def answer(self, request: Request) -> Reply:
        # No temperature unless the user gives one: Gemini 3 can loop below its default.
        settings: dict[str, Any] = {"temperature": request.temperature}
        if request.prompt.form == "completion":
            raise UsageError(
                f"The prompt for {request.question.name} is for a fine-tuned classifier, which "
                "Gemini is not. Serve the classifier, and use --judge openai:MODEL --base-url URL."
            )
        if request.prompt.form == "json":
            settings["response_mime_type"] = "application/json"
            settings["response_json_schema"] = answer_schema(request.question.answer_type)
        return (await self.generate(request.prompt.text, **settings)).reply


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
