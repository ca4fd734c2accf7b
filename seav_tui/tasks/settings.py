"""Settings come from flags, then the environment, then an optional `seav.toml`."""

import json
import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from engine.errors import UsageError, suggestion
from seav_tui.options.judging import ServiceOptions
from seav_tui.options.values import Unfit

SETTINGS_FILE = Path("seav.toml")
_SERVICE_OPTIONS = {name: each for name, each in ServiceOptions.declared.items() if each.variable}
_VARIABLES = {
    **{name: str(each.variable) for name, each in _SERVICE_OPTIONS.items()},
    "hide_text": "SEAV_HIDE_TEXT",
}
_SECRET_WORDS = ("key", "token", "secret", "password")
_SECRET_FIELD = re.compile(r"api.?key|secret|password|authorization|access.?token", re.IGNORECASE)
_OUR_FIELDS = {"model", "messages", "prompt", "contents", "stream", "service_tier", "serviceTier"}
SELF_HOSTED = ("openai", "anthropic")
"""The kinds of judge that may be on a server of the user's own."""


@dataclass(frozen=True, kw_only=True)
class _Others:
    """The settings that do not choose a service."""

    __pydantic_config__ = {"extra": "forbid", "allow_inf_nan": False}  # noqa: RUF012

    hide_text: bool = False
    """Whether the explorer opens with responses hidden."""
    prices: dict[str, dict[str, float]] = field(default_factory=dict)
    rate_limits: dict[str, float] = field(default_factory=dict)
    """Calls a second, by service."""
    request_fields: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Fields to add to the body of each call, by judge."""

    def __post_init__(self) -> None:
        for service, rate in self.rate_limits.items():
            if rate <= 0:
                raise UsageError(f"rate_limits.{service} in {SETTINGS_FILE} must be above 0.")
        for judge, added in self.request_fields.items():
            if problem := _problem_with_fields(judge, added):
                raise UsageError(f"request_fields in {SETTINGS_FILE}: {problem}.")


@dataclass(frozen=True, kw_only=True)
class Settings(_Others):
    """All the settings in force, as `load_settings` gives them."""

    services: ServiceOptions = field(default_factory=ServiceOptions)
    """The options that were given, and for the rest what the environment and the file say."""


def load_settings(**flags: Any) -> Settings:
    """Merge the file, the environment and `flags`. Raises `UsageError` for a wrong setting.

    `flags` may hold `hide_text` and the fields of `ServiceOptions`, with None for one not given.
    """
    layers = {
        str(SETTINGS_FILE): _read_file(),
        "the environment": {name: os.getenv(variable) for name, variable in _VARIABLES.items()},
        "the options": flags,
    }
    merged: dict[str, Any] = {}
    url_is_for: set[str] = set()
    for source, layer in layers.items():
        given = {name: value for name, value in layer.items() if value not in (None, "")}
        if layer is not flags:
            given = _validated(given, source)
        # A URL is dropped when a later layer chooses another kind of judge than it was set for.
        # A URL that was set without a judge suits any judge that can be self-hosted.
        if "judge" in given and family(given["judge"]) not in url_is_for:
            merged.pop("base_url", None)
        merged |= given
        if "base_url" in given:
            url_is_for = {family(merged.get("judge", "openai"))}
            if "judge" not in given:
                url_is_for.update(SELF_HOSTED)
    chosen = {name: merged.pop(name, None) for name in ServiceOptions.declared}
    return Settings(services=ServiceOptions(**chosen), **merged)


def family(spec: str) -> str:
    """The kind of a judge or an evidence source: `gemini` for `gemini:MODEL`."""
    return spec.partition(":")[0]


def _read_file() -> dict[str, Any]:
    try:
        return tomllib.loads(SETTINGS_FILE.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read {SETTINGS_FILE}: {error}") from None


def _validated(given: Mapping[str, Any], source: str) -> dict[str, Any]:
    """Errors name the setting and never its value, which might be a key."""
    services = {name: value for name, value in given.items() if name in _SERVICE_OPTIONS}
    try:
        ServiceOptions(**services)
    except Unfit as unfit:
        raise UsageError(f"{unfit.name} in {source} must be {unfit.wanted}.") from None
    others = {name: value for name, value in given.items() if name not in services}
    return services | (_read_others(others, source) if others else {})


def _read_others(given: Mapping[str, Any], source: str) -> dict[str, Any]:
    from pydantic import TypeAdapter, ValidationError  # slow to import, and few users set these

    try:
        read = TypeAdapter(_Others).validate_python(given)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        name = ".".join(map(str, error["loc"]))
        if any(word in str(error["loc"][0]).lower() for word in _SECRET_WORDS):
            problem = "Keys belong in the environment, never in this file."
        elif error["type"] == "unexpected_keyword_argument":
            known = [*_SERVICE_OPTIONS, *(each.name for each in fields(_Others))]
            problem = f"There is no such setting. {suggestion(name, known)}"
        else:
            problem = f"{error['msg']}."
        raise UsageError(f"{name} in {source}: {problem}") from None
    return {name: getattr(read, name) for name in given}


def _problem_with_fields(judge: str, added: Mapping[str, Any]) -> str | None:
    if not judge.partition(":")[2]:
        return 'Name the judge in full, as in [request_fields."openai:MODEL"]'
    if ours := _OUR_FIELDS & added.keys():
        return f"seav sets the field {min(ours)} itself"
    if any(map(_SECRET_FIELD.search, added)):  # they are stored with the column
        return "Keys belong in the environment, never in this file"
    try:
        json.dumps(added, allow_nan=False)
    except (TypeError, ValueError):
        return "A request is JSON, which has no dates and no infinite numbers"
    return None
