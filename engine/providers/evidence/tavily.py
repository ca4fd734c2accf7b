"""Web search through tavily-python."""

from functools import cached_property, partial
from typing import Any

from pydantic import BaseModel

from engine.asking.services import Connection, Found, Identity
from engine.errors import ServiceUnusable
from engine.providers.transport.service import Endpoint, Key, Rejection
from engine.records import Passage

TAVILY_URL = "https://api.tavily.com"
_LONGEST_QUERY = 400


class _Result(BaseModel):
    content: str | None = None
    title: str | None = None
    url: str | None = None


class _Results(BaseModel):
    results: list[_Result]
    query: str | None = None


class Tavily:
    concurrency = 32

    def __init__(self, connection: Connection) -> None:
        self._endpoint = Endpoint(
            "tavily",
            connection.env.get("SEAV_TAVILY_URL") or TAVILY_URL,
            connection,
            key=Key.read(connection, "TAVILY_API_KEY"),
            sort=self._sort,
            timeout=60,
        )
        self.identity = Identity(spec="tavily", endpoint=self._endpoint.url)

    async def check(self) -> None:
        self._endpoint.key()

    async def search(self, query: str, limit: int) -> Found:
        request = partial(
            self._sdk.search, query[:_LONGEST_QUERY], search_depth="basic", max_results=limit
        )
        found = self._endpoint.read(_Results, await self._endpoint.attempt(request))
        # The SDK makes an empty list of a missing one, which must not pass for "nothing found".
        if not found.results and found.query is None:
            raise self._endpoint.garbled()
        clean = self._endpoint.clean
        passages = [
            Passage(clean(each.content), clean(each.title or ""), clean(each.url or ""))
            for each in found.results
            if each.content and each.content.strip()
        ]
        return Found(passages=tuple(passages[:limit]))

    async def aclose(self) -> None:
        self.__dict__.pop("_sdk", None)
        await self._endpoint.aclose()

    @cached_property
    def _sdk(self) -> Any:
        key = self._endpoint.key()  # without one, the SDK would send the query anyway
        from tavily import AsyncTavilyClient  # type: ignore[import-untyped]

        endpoint = self._endpoint
        return AsyncTavilyClient(api_key=key, api_base_url=endpoint.url, client=endpoint.client)

    def _sort(self, rejection: Rejection) -> Exception | None:
        if rejection.status in (432, 433):
            return ServiceUnusable(
                f"{self._endpoint.said(rejection)} The plan's credits or spending limit are used "
                "up. Raise them, then run the same command again."
            )
        return None
