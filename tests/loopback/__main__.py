"""Prints its URL, then serves until it is ended. GET /stats counts requests; DELETE resets it."""

import argparse
import asyncio
from contextlib import suppress

from tests.loopback import Limiter, Loopback


async def main():
    parser = argparse.ArgumentParser(prog="python -m tests.loopback", description=__doc__)
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--latency", type=float, default=0.0, help="seconds a request")
    parser.add_argument("--rate", type=float, help="requests a second that each service allows")
    parser.add_argument("--limiter", choices=Limiter.KINDS, default="bucket")
    args = parser.parse_args()
    server = Loopback(latency=args.latency, rate=args.rate, limiter=args.limiter, record=False)
    async with server.listening(args.port):
        print(server.url, flush=True)
        await asyncio.Event().wait()


with suppress(KeyboardInterrupt):
    asyncio.run(main())
