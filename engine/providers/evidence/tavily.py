"""Web search through tavily-python."""

from functools import cached_property, partial
from typing import Any

from pydantic import BaseModel

from engine.asking.services import Connection, Found
from engine.providers.transport.service import Key, Rejection, RemoteService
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


class Tavily(RemoteService):
    concurrency = 32

    def __init__(self, connection: Connection) -> None:
        url = connection.env.get("SEAV_TAVILY_URL") or TAVILY_URL
        key = Key.read(connection, "TAVILY_API_KEY")
        super().__init__("tavily", url, key, connection, timeout=60)

    async def check(self) -> None:
        self._checked_key()

    async def search(self, query: str, limit: int) -> Found:
        request = partial(
            self._sdk.search, query[:_LONGEST_QUERY], search_depth="basic", max_results=limit
        )
        found = self._parse(_Results, await self._exchange(request))
        # The SDK makes an empty list of a missing one, which must not pass for "nothing found".
        if not found.results and found.query is None:
            raise self._garbled()
        passages = [
            Passage(*map(self._clean, (each.content, each.title, each.url)))
            for each in found.results
            if each.content and each.content.strip()
        ]
        return Found(passages=tuple(passages[:limit]))

    @cached_property
    def _sdk(self) -> Any:
        key = self._checked_key()  # without one, the SDK would send the query anyway
        from tavily import AsyncTavilyClient  # type: ignore[import-untyped]

        return AsyncTavilyClient(api_key=key, api_base_url=self.url, client=self._client)

    def _sort(self, rejection: Rejection) -> Exception:
        if rejection.status in (432, 433):
            return rejection.stop(
                "The plan's credits or spending limit are used up. Raise them, then run the same "
                "command again."
            )
        return super()._sort(rejection)
