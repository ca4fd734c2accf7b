"""The judges, by the name that `--judge` takes. Opening one is instant and makes no request."""

from collections.abc import Callable, Mapping

from engine.asking.services import Connection, Judge
from engine.errors import UsageError, suggestion
from engine.providers.judges.anthropic import AnthropicJudge, BedrockJudge
from engine.providers.judges.gemini import GeminiJudge
from engine.providers.judges.openai import AzureJudge, OpenAIJudge
from engine.providers.judges.vertex import open_vertex


def _local(model: str, connection: Connection) -> Judge:
    if model:
        raise UsageError("The embedded judge takes no model. Write --judge local.")
    from engine.providers.embedded import EmbeddedJudge

    return EmbeddedJudge(connection)


JUDGES: Mapping[str, Callable[[str, Connection], Judge]] = {
    "gemini": GeminiJudge,
    "openai": OpenAIJudge,
    "anthropic": AnthropicJudge,
    "azure": AzureJudge,
    "vertex": open_vertex,
    "bedrock": BedrockJudge,
    "local": _local,
}


def open_judge(spec: str, connection: Connection) -> Judge:
    """The judge for `FAMILY` or `FAMILY:MODEL`. A missing key shows at `check` or on first use."""
    family, _, model = spec.strip().partition(":")
    if family not in JUDGES:
        raise UsageError(f"Unknown judge {family!r}. {_advice(family)}")
    if connection.offline and family != "local" and not connection.base_url:
        raise UsageError(
            f"--offline does not allow the judge {spec}. Use --judge local, or name your own "
            "server with --base-url."
        )
    return JUDGES[family](model, connection)


def _advice(family: str) -> str:
    if family.startswith("claude"):
        return "Claude is anthropic:MODEL, bedrock:MODEL or vertex:MODEL."
    spelt = {"gemini": "gemini", "local": "local", "azure": "azure:DEPLOYMENT"}
    return suggestion(family, [spelt.get(name, f"{name}:MODEL") for name in JUDGES])
