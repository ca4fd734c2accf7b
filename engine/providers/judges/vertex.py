"""Gemini and Claude on Google Cloud's Vertex AI."""

from __future__ import annotations

import re
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from engine.asking.services import Connection, Judge
from engine.errors import ServiceUnusable, Unreachable, UsageError
from engine.providers.judges.anthropic import ClaudeJudge
from engine.providers.judges.base import RemoteJudge
from engine.providers.judges.gemini import GeminiJudge
from engine.providers.transport.service import Key

if TYPE_CHECKING:
    from anthropic import AsyncAnthropicVertex
    from google.auth.credentials import Credentials
    from google.genai import Client

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
_SIGN_IN = "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS."
_HOSTS = {"global": "aiplatform", "us": "aiplatform.us.rep", "eu": "aiplatform.eu.rep"}
# Vertex ignores a tier in the body. The first header keeps calls off provisioned throughput.
_FLEX_HEADERS = {
    "X-Vertex-AI-LLM-Request-Type": "shared",
    "X-Vertex-AI-LLM-Shared-Request-Type": "flex",
}


def open_vertex(model: str, connection: Connection) -> Judge:
    return (VertexClaude if model.startswith("claude") else VertexGemini)(model, connection)


class _OnVertex(RemoteJudge):
    """With a project, calls go under the application default credentials; otherwise under a key."""

    family = "vertex"

    def _vendor(self, connection: Connection) -> tuple[str, Key]:
        project = self._project = self._env.get("GOOGLE_CLOUD_PROJECT", "").strip()
        location = self._location = self._env.get("GOOGLE_CLOUD_LOCATION", "").strip() or "global"
        if not re.fullmatch(r"[a-z0-9-]+", location):
            raise UsageError("GOOGLE_CLOUD_LOCATION must look like global or europe-west4.")
        if not re.fullmatch(r"[\w.:-]*", project, re.ASCII):
            raise UsageError("GOOGLE_CLOUD_PROJECT must be a project's id or number.")
        if location != "global" and not (project or connection.base_url):
            # A key alone is served from anywhere, which is not what a location asks for.
            raise UsageError("GOOGLE_CLOUD_LOCATION needs GOOGLE_CLOUD_PROJECT as well.")
        # These two names complete the messages "Check ..." and "Set ...".
        if project:
            key = Key("the access of your Google Cloud credentials to the project", required=False)
        elif not (key := Key.read(connection, "GOOGLE_API_KEY")).value:
            key = Key("GOOGLE_CLOUD_PROJECT to use your Google Cloud sign-in, or GOOGLE_API_KEY")
        host = _HOSTS.get(location, f"{location}-aiplatform")
        return self._env.get("GOOGLE_VERTEX_BASE_URL") or f"https://{host}.googleapis.com", key

    def _credentials(self) -> Credentials | None:
        """The user's Google Cloud sign-in, or None where requests go under a key."""
        if not (self._project and self._to_vendor):
            return None
        import google.auth
        from google.auth.exceptions import GoogleAuthError

        try:
            return google.auth.default(scopes=_SCOPES)[0]
        except GoogleAuthError:
            raise ServiceUnusable(f"Vertex finds no Google Cloud credentials. {_SIGN_IN}") from None

    async def _send(self, body: dict[str, Any]) -> Any:
        """The SDKs renew an access token as they send, which can fail."""
        from google.auth.exceptions import GoogleAuthError, TransportError

        try:
            return await super()._send(body)  # type: ignore[safe-super]  # a mixin
        except GoogleAuthError as error:
            may_pass = isinstance(error, TransportError) or error.retryable
        # Raised out here so that it chains to no frame that holds the credentials.
        if may_pass:
            raise Unreachable("Cannot reach Google's sign-in service to renew the token.")
        raise ServiceUnusable(f"Google Cloud turned the credentials down. {_SIGN_IN}")

    def _naming_advice(self) -> str:
        """Vertex also answers 404 for a model that it serves, but not in this location."""
        usual = super()._naming_advice()
        if self._location == "global":
            return usual
        return (
            f"The model may not be served in {self._location}: previews are served at global "
            f"alone. If your text may go there, set GOOGLE_CLOUD_LOCATION=global. {usual}"
        )


class VertexGemini(_OnVertex, GeminiJudge):
    async def check(self) -> None:
        _ = self._sdk  # no free request is open to every kind of credential

    @cached_property
    def _sdk(self) -> Client:
        key, credentials = self._sdk_key(), self._credentials()
        from google.genai import Client

        options = self._http_options("v1beta1")
        options.headers = dict(_FLEX_HEADERS) if self._flex else None
        if credentials is None:
            return Client(vertexai=True, api_key=key, http_options=options)
        return Client(
            vertexai=True,
            project=self._project,
            location=self._location,
            credentials=credentials,
            http_options=options,
        )


class VertexClaude(_OnVertex, ClaudeJudge):
    model_pattern = r"[\w.@-]+"
    model_noun = "the name of a Claude model"
    older_api: ClassVar = {"anthropic_version": "vertex-2023-10-16"}

    @cached_property
    def _sdk(self) -> AsyncAnthropicVertex:
        if not self._project:
            raise ServiceUnusable("Claude on Vertex needs a project. Set GOOGLE_CLOUD_PROJECT.")
        from anthropic import AsyncAnthropicVertex

        return AsyncAnthropicVertex(
            project_id=self._project,
            region=self._location,
            credentials=self._credentials(),
            access_token=None if self._to_vendor else self._sdk_key(),
            **self._client_options(f"{self.url}/v1", {}),
        )
