"""A deployment on Azure OpenAI."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from engine.asking.services import Connection
from engine.errors import ServiceUnusable, UsageError
from engine.providers.judges.base import Route
from engine.providers.judges.openai import OpenAIJudge, only_these_headers
from engine.providers.transport.service import Key

if TYPE_CHECKING:
    from openai import AsyncOpenAI

_API_VERSION = "2025-04-01-preview"  # has both strict schemas and reasoning effort
_TOKEN = "AZURE_OPENAI_AD_TOKEN"
# The portal also shows the address of one deployment, and that of the v1 API.
_BEYOND_THE_RESOURCE = re.compile(r"(?<!/)/openai(/deployments/.*|/v1/?|/)?$")


class AzureJudge(OpenAIJudge):
    family = "azure"
    default_model = ""  # a deployment has the name that its owner gave it
    has_flex = False

    def __init__(self, model: str, connection: Connection) -> None:
        super().__init__(model, connection)
        if not re.fullmatch(r"\w[\w.-]*", model, re.ASCII):
            raise UsageError(f"{model!r} is not the name of an Azure deployment.")
        self._api_version = connection.env.get("OPENAI_API_VERSION") or _API_VERSION

    def _choose_route(self, connection: Connection) -> Route:
        resource = connection.env.get("AZURE_OPENAI_ENDPOINT", "").strip()
        if not (resource or connection.base_url):
            raise ServiceUnusable(
                "Azure needs the address of your resource. Set AZURE_OPENAI_ENDPOINT, as in "
                "https://NAME.openai.azure.com."
            )
        key = Key.read(connection, "AZURE_OPENAI_API_KEY", _TOKEN)
        route = Route.choose(connection, resource, key)
        return replace(route, url=_BEYOND_THE_RESOURCE.sub("", route.url))

    @cached_property
    def _sdk(self) -> AsyncOpenAI:
        key = self.endpoint.key() or "none"  # given none, the SDK would look for Azure's key
        from openai import AsyncAzureOpenAI

        is_token = self._route.key.variable == _TOKEN
        own_key = {"Authorization": f"Bearer {key}"} if is_token else {"api-key": key}
        return AsyncAzureOpenAI(
            azure_endpoint=self.endpoint.url,
            api_version=self._api_version,
            api_key=None if is_token else key,
            azure_ad_token=key if is_token else None,
            default_headers=only_these_headers(own_key),
            http_client=self.endpoint.client,
            max_retries=0,
        )

    def _naming_advice(self) -> str:
        return (
            "Check the deployment's name, which need not be its model's, OPENAI_API_VERSION, and "
            f"the address {self.endpoint.url}."
        )
