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


def tavily(url: str, client: httpx2.AsyncClient) -> Send:
    from tavily import AsyncTavilyClient

    sdk = AsyncTavilyClient(api_key="loopback", api_base_url=url, client=client)
    return lambda body: sdk.search(**body)


async def replay(url: str, log: Path, concurrency: int) -> None:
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
        async with httpx2.AsyncClient(limits=limits, trust_env=False, timeout=300) as client:
            send = connect(url, client)
            await asyncio.gather(*(work(send, waiting) for _ in range(concurrency)))

    clients = {"gemini": gemini, "tavily": tavily, "openai": openai}
    await asyncio.gather(*map(serve, clients, clients.values()))


if __name__ == "__main__":
    url, log, concurrency = sys.argv[1:]
    asyncio.run(replay(url, Path(log), int(concurrency)))
