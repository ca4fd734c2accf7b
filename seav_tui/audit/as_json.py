"""Typed figures as JSON. A public attribute is a key, in the order in which it was set."""

from collections.abc import Mapping
from typing import Any, ClassVar

from engine.analysis.intervals import Estimate, Rate


class Keyed:
    """Something that JSON shows as an object."""

    INLINE: ClassVar[tuple[str, ...]] = ()
    """Attributes whose own keys stand in their place. One that is None adds no key."""
    HIDDEN: ClassVar[tuple[str, ...]] = ()
    """Public attributes that are no keys."""


class Share:
    """A rate that may be withheld. JSON shows it as KEY, KEY_ci and KEY_of."""

    def __init__(self, rate: Rate | None) -> None:
        self.value = rate.value if rate else None
        self.interval = rate.interval if rate else None
        self.of = (rate.count, rate.total) if rate else None
        self.count, self.total = self.of or (0, 0)


def to_json(found: Keyed | Mapping[str, object]) -> dict[str, Any]:
    """Plain dicts, lists and numbers. A `Quote` stays closed; see `quoting.opened`."""
    keys: dict[str, Any] = {}
    inline: tuple[str, ...] = ()
    if isinstance(found, Keyed):
        inline, hidden = found.INLINE, found.HIDDEN
        found = {key: of for key, of in vars(found).items() if key[0] != "_" and key not in hidden}
    for key, value in found.items():
        if key in inline:
            keys |= _plain(value) or {}
        elif isinstance(value, Share | Estimate):
            keys |= {key: value.value, f"{key}_ci": _plain(value.interval)}
            if isinstance(value, Share):
                keys[f"{key}_of"] = _plain(value.of)
        else:
            keys[key] = _plain(value)
    return keys


def _plain(value: object) -> Any:
    if value is None or isinstance(value, (int, float, str)):
        return value
    if callable(value):  # figures that are not worth computing until JSON is asked for
        value = value()
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return to_json(value) if isinstance(value, Keyed | dict) else value
