"""Gemini and Claude on Google Cloud's Vertex AI."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from engine.asking.services import Connection, Judge
from engine.errors import ServiceUnusable, Unreachable, UsageError
from engine.providers.judges.anthropic import ClaudeJudge
from engine.providers.judges.base import Route
from engine.providers.judges.gemini import GeminiJudge
from engine.providers.transport.service import Key

if TYPE_CHECKING:
    from anthropic import AsyncAnthropicVertex
    from google.auth.credentials import Credentials
    from google.genai import Client

T = TypeVar("T")

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
_SIGN_IN = "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS."
# Vertex ignores a tier in the body. The first header keeps calls off provisioned throughput.
_FLEX_HEADERS = {
    "X-Vertex-AI-LLM-Request-Type": "shared",
    "X-Vertex-AI-LLM-Shared-Request-Type": "flex",
}


def open_vertex(model: str, connection: Connection) -> Judge:
    return (VertexClaude if model.startswith("claude") else VertexGemini)(model, connection)


@dataclass(frozen=True, slots=True)
class _CloudAccess:
    """With a project, calls go under the application default credentials; otherwise under a key."""

    project: str
    location: str
    route: Route

    @classmethod
    def read(cls, connection: Connection) -> _CloudAccess:
        env = connection.env
        project = env.get("GOOGLE_CLOUD_PROJECT", "").strip()
        location = env.get("GOOGLE_CLOUD_LOCATION", "").strip() or "global"
        if not re.fullmatch(r"[a-z0-9-]+", location):
            raise UsageError("GOOGLE_CLOUD_LOCATION must look like global or europe-west4.")
        if not re.fullmatch(r"[\w.:-]*", project, re.ASCII):
            raise UsageError("GOOGLE_CLOUD_PROJECT must be a project's id or number.")
        if location != "global" and not (project or connection.base_url):
            # A key alone is served from anywhere, which is not what a location asks for.
            raise UsageError("GOOGLE_CLOUD_LOCATION needs GOOGLE_CLOUD_PROJECT as well.")
        if project:
            key = Key("the access of your Google Cloud credentials to the project", required=False)
        elif not (key := Key.read(connection, "GOOGLE_API_KEY")).value:
            key = Key("GOOGLE_CLOUD_PROJECT to use your Google Cloud sign-in, or GOOGLE_API_KEY")
        url = env.get("GOOGLE_VERTEX_BASE_URL") or f"https://{_host(location)}.googleapis.com"
        return cls(project, location, Route.choose(connection, url, key))

    @property
    def signs_in(self) -> bool:
        return bool(self.project) and self.route.to_vendor

    def location_advice(self) -> str:
        """Vertex answers 404 for a model that it serves, but not in this location."""
        if self.location == "global":
            return ""
        return (
            f"The model may not be served in {self.location}: previews are served at global "
            "alone. If your text may go there, set GOOGLE_CLOUD_LOCATION=global. "
        )


class VertexGemini(GeminiJudge):
    family = "vertex"

    def _choose_route(self, connection: Connection) -> Route:
        self._access = _CloudAccess.read(connection)
        return self._access.route

    @cached_property
    def _sdk(self) -> Client:
        access, key = self._access, self.endpoint.key() or "none"
        from google.genai import Client

        options = self._http_options("v1beta1")
        options.headers = dict(_FLEX_HEADERS) if self._flex else None
        if not access.signs_in:
            return Client(vertexai=True, api_key=key, http_options=options)
        return Client(
            vertexai=True,
            project=access.project,
            location=access.location,
            credentials=_credentials(),
            http_options=options,
        )

    async def check(self) -> None:
        _ = self._sdk  # no free request is open to every kind of credential

    def _service_settings(self) -> dict[str, Any]:
        return {}  # Vertex takes its tier in a header, and has no setting for storage

    def _naming_advice(self) -> str:
        return self._access.location_advice() + super()._naming_advice()

    async def _signed(self, send: Callable[[], Awaitable[T]]) -> T:
        return await _signed(send)


class VertexClaude(ClaudeJudge):
    older_api: ClassVar = {"anthropic_version": "vertex-2023-10-16"}

    def __init__(self, model: str, connection: Connection) -> None:
        if not re.fullmatch(r"[\w.@-]+", model, re.ASCII):
            raise UsageError(f"{model!r} is not the name of a Claude model.")
        self._access = _CloudAccess.read(connection)
        super().__init__("vertex", model, self._access.route, connection)

    @cached_property
    def _sdk(self) -> AsyncAnthropicVertex:
        if not (access := self._access).project:
            raise ServiceUnusable("Claude on Vertex needs a project. Set GOOGLE_CLOUD_PROJECT.")
        from anthropic import AsyncAnthropicVertex

        return AsyncAnthropicVertex(
            project_id=access.project,
            region=access.location,
            credentials=_credentials() if access.signs_in else None,
            access_token=None if access.signs_in else self.endpoint.key() or "none",
            **self._client_options(f"{self.endpoint.url}/v1", {}),
        )

    def _naming_advice(self) -> str:
        return self._access.location_advice() + super()._naming_advice()

    async def _signed(self, send: Callable[[], Awaitable[T]]) -> T:
        return await _signed(send)


def _host(location: str) -> str:
    if location in ("us", "eu"):
        return f"aiplatform.{location}.rep"
    return "aiplatform" if location == "global" else f"{location}-aiplatform"


def _credentials() -> Credentials:
    import google.auth
    from google.auth.exceptions import GoogleAuthError

    try:
        return google.auth.default(scopes=_SCOPES)[0]
    except GoogleAuthError:
        raise ServiceUnusable(f"Vertex finds no Google Cloud credentials. {_SIGN_IN}") from None


async def _signed(send: Callable[[], Awaitable[T]]) -> T:
    """The SDKs renew an access token as they send."""
    from google.auth.exceptions import GoogleAuthError, TransportError

    failure: Exception
    try:
        return await send()
    except GoogleAuthError as error:
        if isinstance(error, TransportError) or error.retryable:
            failure = Unreachable("Cannot reach Google's sign-in service to renew the token.")
        else:
            failure = ServiceUnusable(f"Google Cloud turned the credentials down. {_SIGN_IN}")
    raise failure  # out here, so that it chains to no frame that holds them
