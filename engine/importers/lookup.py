"""Looking into JSON values, which may have any shape. None of these functions raises."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

_T = TypeVar("_T")


def dig(value: Any, *path: str | int) -> Any:
    """The value at this path of keys and positions, or None if the path leads nowhere."""
    for step in path:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and isinstance(step, int) and step < len(value):
            value = value[step]
        else:
            return None
    return value


def first(items: Iterable[_T], fits: Callable[[_T], object] = bool) -> _T | None:
    """The first item that fits, which by default is one that is neither empty nor false."""
    return next(filter(fits, items), None)


def first_filled(holder: Any, keys: Iterable[str]) -> Any:
    """The first value under these keys of a dict or a row that is neither empty nor false."""
    return next(filter(None, map(holder.get, keys)), None)


def first_present(holder: dict[str, Any], keys: Iterable[str], kind: Any = object) -> Any:
    """The first value of this type under these keys. It may be empty."""
    for value in map(holder.get, keys):
        if value is not None and isinstance(value, kind):
            return value
    return None


def as_list(value: Any) -> list[Any]:
    """A list as it is, and an empty list for anything else."""
    return value if isinstance(value, list) else []


def as_dict(value: Any) -> dict[str, Any]:
    """A dict as it is, and an empty dict for anything else."""
    return value if isinstance(value, dict) else {}


def in_list(value: Any) -> list[Any]:
    """A list as it is, and anything else as the only item of a list."""
    return value if isinstance(value, list) else [value]


def is_nested(value: Any) -> bool:
    return isinstance(value, dict | list)


def is_flat_list(value: Any) -> bool:
    """Whether this is a list of plain values, going by its first item."""
    return isinstance(value, list) and not is_nested(dig(value, 0))
