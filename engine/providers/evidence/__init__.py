"""The evidence sources, by the name that `--evidence` takes. Opening one makes no request."""

from collections.abc import Callable, Mapping

from engine.asking.services import Connection, Evidence
from engine.errors import UsageError, suggestion
from engine.providers.evidence.grounding import GeminiGrounding
from engine.providers.evidence.tavily import Tavily
from engine.providers.evidence.wikipedia import Wikipedia

SOURCES: Mapping[str, Callable[[str, Connection], Evidence]] = {
    "tavily": lambda _, connection: Tavily(connection),
    "wikipedia": lambda _, connection: Wikipedia(connection),
    "gemini": GeminiGrounding,
}


def open_evidence(spec: str, connection: Connection) -> Evidence | None:
    """A remote source, or None for `none`. The caller opens a corpus itself."""
    spec = spec.strip()
    if spec == "none":
        return None
    family, _, model = spec.partition(":")
    if family not in SOURCES or (model and family != "gemini"):
        choices = [*SOURCES, "corpus:PATH", "none"]
        raise UsageError(f"Unknown evidence source {spec!r}. {suggestion(spec, choices)}")
    if connection.offline:
        raise UsageError(
            f"--offline does not allow the evidence source {spec}. Use --evidence corpus:PATH or "
            "--evidence none."
        )
    return SOURCES[family](model, connection)
