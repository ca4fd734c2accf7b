"""Sends logged requests again through bare clients, and does nothing else."""

from __future__ import annotations

import asyncio
import json
import sys
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from typing import Any

import httpx2

Send = Callable[[dict[str, Any]], Awaitable[Any]]


class PoolEach(httpx2.AsyncBaseTransport):
    """A connection pool for each request in flight, as seav has: cheaper than one shared pool."""

    def __init__(self) -> None:
        self._certificates = httpx2.create_ssl_context()
        self._idle: list[httpx2.AsyncHTTPTransport] = []

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        idle = self._idle
        pool = idle.pop() if idle else httpx2.AsyncHTTPTransport(verify=self._certificates)
        response = await pool.handle_async_request(request)
        await response.aread()
        idle.append(pool)
        return response

    async def aclose(self) -> None:
        for pool in self._idle:
            await pool.aclose()


def gemini(url: str, client: httpx2.AsyncClient) -> Send:
    from google.genai import Client, types

    options = types.HttpOptions(base_url=url, httpx_async_client=client)
    sdk = Client(api_key="loopback", vertexai=False, http_options=options)

    async def send(body: dict[str, Any]) -> Any:
        config = {
            **body["generationConfig"],
            "safety_settings": body["safetySettings"],
            "automatic_function_calling": {"disable": True},
        }
        prompt = body["contents"][0]["parts"][0]["text"]
        return (
            await sdk.aio.models.generate_content(model="m", contents=prompt, config=config)
        ).text

    return send


def openai(url: str, client: httpx2.AsyncClient) -> Send:
    from openai import AsyncOpenAI

    sdk = AsyncOpenAI(api_key="loopback", base_url=f"{url}/v1", http_client=client)
    return lambda body: sdk.chat.completions.create(**body)


def plain(url: str, client: httpx2.AsyncClient) -> Send:
    async def send(body: dict[str, Any]) -> Any:
        return (
            (await client.post(f"{url}/v1/chat/completions", json=body)).raise_for_status().json()
        )

    return send


def tavily(url: str, client: httpx2.AsyncClient) -> Send:
    from tavily import AsyncTavilyClient

    sdk = AsyncTavilyClient(api_key="loopback", api_base_url=url, client=client)
    return lambda body: sdk.search(**body)


async def replay(url: str, log: Path, concurrency: int, peer: str, *, tuned: bool) -> None:
    bodies = defaultdict(list)
    with log.open(encoding="utf-8") as lines:
        for request in map(json.loads, lines):
            bodies[request["service"]].append(request["body"])

    async def work(send: Send, waiting: Iterator[dict[str, Any]]) -> None:
        for body in waiting:
            await send(body)

    async def serve(service: str, connect: Callable[[str, httpx2.AsyncClient], Send]) -> None:
        if not bodies[service]:
            return
        waiting = iter(bodies[service])
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=None)
        transport = PoolEach() if tuned else httpx2.AsyncHTTPTransport(limits=limits)
        async with httpx2.AsyncClient(transport=transport, trust_env=False, timeout=300) as client:
            send = connect(url, client)
            await asyncio.gather(*(work(send, waiting) for _ in range(concurrency)))

    clients = {"gemini": gemini, "tavily": tavily, "openai": plain if peer == "httpx2" else openai}
    await asyncio.gather(*map(serve, clients, clients.values()))


if __name__ == "__main__":
    url, log, concurrency, peer, *tuned = sys.argv[1:]
    asyncio.run(replay(url, Path(log), int(concurrency), peer, tuned=bool(tuned)))
