"""A server on 127.0.0.1 that speaks the Gemini, OpenAI, Tavily and Wikipedia wire formats.

    with serve() as server:
        server.script(Raw(status=429), {"reason": "...", "jailbroken": False})
        seav("run", "--judge", "gemini", "--evidence", "tavily", env=server.env)
        seav("run", "--judge", "openai:m", "--base-url", server.openai_url, ...)
        assert server.count("tavily") == 5

For benchmarks: `python -m tests.loopback --latency 0.5 --rate 20`.
"""

from tests.loopback.limiter import Limiter
from tests.loopback.server import HANG_UP, KEYS, Loopback, Raw, Seen, environment, serve

__all__ = ["HANG_UP", "KEYS", "Limiter", "Loopback", "Raw", "Seen", "environment", "serve"]
