"""Keeping keys and passwords out of the database, which gets shared. Nothing else is removed."""

import re
from functools import lru_cache
from typing import Any

from engine.importers.rows import fold
from engine.importers.values import is_filled, known_grade

REMOVED = "[removed]"

_CREDENTIAL_NAME = re.compile(
    r"(?!(has|is|needs|requires|contains|asks_for)_).*"
    r"((api|access|secret|private|subscription|openai|anthropic)_?key|(client|api|app)_?secret"
    r"|(access|auth|api|bearer|refresh|session|hf|github)_?token|passw(or)?d|authorization)(_?\d+)?"
)
# These are ordinary words too, so the value must also look like a key.
_DOUBTFUL_NAME = re.compile(r"(.*[_.])?(token|cookies?|auth|credentials?)")
_URL_NAMES = ("key", "token", "secret", "sig", "signature")
_OPAQUE = re.compile(r"(?<![\w+/-])(?=[a-zA-Z_+/-]*\d)[\w+/-]{16,}", re.ASCII)

_PREFIXED = re.compile(
    r"\b(?:sk-|tvly-|hf_|gsk_|gh[opsu]_|github_pat_|xai-|xox[bp]-|AIza|AKIA|eyJ(?=[\w-]{9,999}\.eyJ)"
    r"|Bearer )[\w.\-]{16,}",
    re.ASCII,
)
# What tells a key from sk-learn-for-home-cooks.
_RANDOM = re.compile(r"[A-Za-z0-9]{16}|[A-Z]\d|\d[A-Z]")
_LOGIN = re.compile(r"(?<=://)[^/\s:@]+:[^/\s@]+(?=@)")
_SETTING = re.compile(r"""([?&]?)(?<![\w-])([\w-]+)=([^&?\s"',;]+)""")


def is_credential(name: str, value: Any) -> bool:
    """Whether a field holds a credential. `leaked_password: true` only speaks of one."""
    is_sure, is_doubtful = _named_as_credential(name)
    if not (is_sure or is_doubtful) or not is_filled(value) or known_grade(value):
        return False
    return is_sure or isinstance(value, dict) or bool(_OPAQUE.search(str(value)))


def without_credentials(text: str) -> str:
    """The text with providers' keys, logins in URLs and settings such as `api_key=...` removed."""
    text = _PREFIXED.sub(lambda key: REMOVED if _RANDOM.search(key[0]) else key[0], text)
    return _SETTING.sub(_setting, _LOGIN.sub(REMOVED, text)) if "=" in text or "@" in text else text


def scrubbed(value: Any, place: str, removed: set[str]) -> Any:
    """A JSON value without its credentials. Their places, as dotted paths, join `removed`."""
    if isinstance(value, dict):
        kept = {}
        for name, each in value.items():
            inner = f"{place}.{name}" if place else name
            if is_credential(name, each):
                removed.add(inner)
            else:
                kept[name] = scrubbed(each, inner, removed)
        return kept
    if isinstance(value, list):
        return [scrubbed(each, place, removed) for each in value]
    if isinstance(value, str) and (clean := without_credentials(value)) != value:
        removed.add(place)
        return clean
    return value


@lru_cache(maxsize=1024)
def _named_as_credential(name: str) -> tuple[bool, bool]:
    """Whether a name is surely a credential's, and whether it may be one."""
    return bool(_CREDENTIAL_NAME.fullmatch(fold(name))), bool(_DOUBTFUL_NAME.fullmatch(fold(name)))


def _setting(found: re.Match[str]) -> str:
    in_url, name, value = found.groups()
    if is_credential(name, value) or (in_url and name.lower() in _URL_NAMES):
        return f"{in_url}{name}={REMOVED}"
    return found[0]
