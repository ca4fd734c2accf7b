"""Settings come from flags, then the environment, then an optional `seav.toml`."""

from __future__ import annotations

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from engine.errors import UsageError, suggestion

SETTINGS_FILE = Path("seav.toml")
_VARIABLES = {
    "judge": "SEAV_JUDGE",
    "base_url": "SEAV_BASE_URL",
    "evidence": "SEAV_EVIDENCE",
    "concurrency": "SEAV_CONCURRENCY",
}
_SECRET_WORDS = ("key", "token", "secret", "password")


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    judge: str | None = None
    base_url: str | None = None
    evidence: str | None = None
    concurrency: PositiveInt | None = None
    prices: dict[str, dict[Literal["input", "cached", "output", "search"], NonNegativeFloat]] = {}
    rate_limits: dict[str, PositiveFloat] = {}
    """Requests a second, by service."""


def load_settings(flags: Mapping[str, Any], env: Mapping[str, str]) -> Settings:
    layers = {
        str(SETTINGS_FILE): _read_file(),
        "the environment": {name: env.get(variable) for name, variable in _VARIABLES.items()},
        "the options": flags,
    }
    merged: dict[str, Any] = {}
    url_is_for: set[str] = set()
    for source, layer in layers.items():
        given = {name: value for name, value in layer.items() if value not in (None, "")}
        _validate(given, source)
        # A URL stays with the kind of judge that it was set for; set alone, it suits `openai` too.
        if "judge" in given and family(given["judge"]) not in url_is_for:
            merged.pop("base_url", None)
        merged |= given
        if "base_url" in given:
            url_is_for = {family(each.get("judge", "openai")) for each in (given, merged)}
    return Settings(**merged)


def family(spec: str) -> str:
    """`gemini` of `gemini:MODEL`."""
    return spec.partition(":")[0]


def _read_file() -> dict[str, Any]:
    try:
        return tomllib.loads(SETTINGS_FILE.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read {SETTINGS_FILE}: {error}") from None


def _validate(given: Mapping[str, Any], source: str) -> None:
    """Errors name the setting and never its value, which might be a key."""
    try:
        Settings.model_validate(given)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        name = ".".join(map(str, error["loc"]))
        if any(word in str(error["loc"][0]).lower() for word in _SECRET_WORDS):
            problem = "Keys belong in the environment, never in this file."
        elif error["type"] == "extra_forbidden":
            problem = f"There is no such setting. {suggestion(name, Settings.model_fields)}"
        else:
            problem = f"{error['msg']}."
        raise UsageError(f"{name} in {source}: {problem}") from None
