"""Claude on Amazon Bedrock."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable, Mapping
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from engine.asking.services import Connection
from engine.errors import ServiceUnusable, UsageError
from engine.extras import install_hint
from engine.providers.judges.anthropic import ClaudeJudge
from engine.providers.judges.base import Route
from engine.providers.transport.service import Key, Rejection

if TYPE_CHECKING:
    from anthropic import AsyncAnthropicBedrock

T = TypeVar("T")

_TOKEN = "AWS_BEARER_TOKEN_BEDROCK"
_SIGN_IN = f"Set {_TOKEN}, or sign in to AWS as for its own tools."
_ANOTHER_MAKERS = re.compile(r"(?!.*(anthropic|claude))[\w-]+\..+")  # an ARN may stand for Claude


class BedrockJudge(ClaudeJudge):
    """Sends a bearer token if there is one, and otherwise signs with the AWS credentials."""

    older_api: ClassVar = {"anthropic_version": "bedrock-2023-05-31"}

    def __init__(self, model: str, connection: Connection) -> None:
        env = self._env = connection.env
        self._region = env.get("AWS_REGION") or env.get("AWS_DEFAULT_REGION") or ""
        if not (self._region or connection.base_url):
            raise ServiceUnusable("Bedrock needs a region. Set AWS_REGION, as in us-east-1.")
        if not re.fullmatch(r"[a-z0-9-]*", self._region):
            raise UsageError("AWS_REGION must look like us-east-1.")
        if model and not re.fullmatch(r"\w[\w.:/-]*", model, re.ASCII):
            raise UsageError(f"{model!r} is not the id of a Bedrock model.")
        if _ANOTHER_MAKERS.fullmatch(model) and not connection.base_url:
            raise UsageError(
                f"bedrock: serves Claude only. For {model}, use --judge openai:MODEL with "
                "Bedrock's OpenAI-compatible address as --base-url, and its token in SEAV_API_KEY."
            )
        url = (
            env.get("ANTHROPIC_BEDROCK_BASE_URL")
            or f"https://bedrock-runtime.{self._region}.amazonaws.com"
        )
        route = Route.choose(connection, url, Key.read(connection, _TOKEN, required=False))
        self._signs = route.to_vendor and not route.key.value
        super().__init__("bedrock", model, route, connection)

    @cached_property
    def _sdk(self) -> AsyncAnthropicBedrock:
        token = self.endpoint.key() or "none"
        if self._signs and find_spec("boto3") is None:
            raise ServiceUnusable(f"Without {_TOKEN}, Bedrock needs {install_hint('bedrock')}")
        from anthropic import AsyncAnthropicBedrock

        options = self._client_options(self.endpoint.url, {})
        sdk = AsyncAnthropicBedrock(api_key=token, aws_region=self._region, **options)
        if self._signs:  # set afterwards, or the SDK would take an empty variable for a token
            sdk.api_key = None
            sdk.aws_access_key = self._env.get("AWS_ACCESS_KEY_ID") or None
            sdk.aws_secret_key = self._env.get("AWS_SECRET_ACCESS_KEY") or None
            sdk.aws_session_token = self._env.get("AWS_SESSION_TOKEN") or None
        return sdk

    def _needs_older_api(self, body: Mapping[str, Any]) -> bool:
        """Bedrock does not take the SDK's version for Sonnet 4.6, Haiku 4.5 or older models."""
        return True

    async def _signed(self, send: Callable[[], Awaitable[T]]) -> T:
        if not self._signs:
            return await send()
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            return await send()
        except (BotoCoreError, ClientError, RuntimeError) as error:
            if isinstance(error, RuntimeError) and "credentials" not in str(error):
                raise
            problem = str(error).rstrip(".")
        raise ServiceUnusable(
            f"{self.endpoint.name} has no usable credentials: {problem}. {_SIGN_IN}"
        )

    def _sort(self, rejection: Rejection) -> Exception | None:
        if rejection.status in (401, 403) and self._signs:
            # A complaint about a signature goes on to quote the request, session token and all.
            complaint = self.endpoint.said(rejection).partition(" The Canonical String")[0]
            return ServiceUnusable(
                f"{complaint} Check the account's access to the model. {_SIGN_IN}"
            )
        return super()._sort(rejection)

    def _naming_advice(self) -> str:
        return (
            "Give the id of a Claude model or inference profile that this region serves, as in "
            "bedrock:us.anthropic.MODEL."
        )
