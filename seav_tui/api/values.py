"""Between a program and the tasks: keywords made from a request's fields, and plain values."""

from __future__ import annotations

import inspect
import json
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar

import numpy as np

from engine.errors import UsageError
from seav_tui.options import judging
from seav_tui.options.base import TaskOptions
from seav_tui.options.judging import Judging
from seav_tui.options.reporting import Output
from seav_tui.tasks.importing.in_memory import Given

if TYPE_CHECKING:
    from pandas import DataFrame

File = str | os.PathLike[str]
Names = str | Sequence[str]
"""A list, or one string with commas."""
_Function = TypeVar("_Function", bound=Callable[..., Any])


def takes(
    kind: type[TaskOptions], *, but: tuple[str, ...] = ()
) -> Callable[[_Function], _Function]:
    """Show a request's options in place of `**options`, to `help()` and to a notebook.

    The function takes the fields in `but` under names of its own.
    """

    def decorate(function: _Function) -> _Function:
        signature = inspect.signature(function)
        own = [each for each in signature.parameters.values() if each.kind is not each.VAR_KEYWORD]
        more = {
            name: option
            for name, option in kind.declared().items()
            if name not in (*(each.name for each in own), *but)
        }
        keywords = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=option.default,
                annotation=option.kind.annotation,
            )
            for name, option in more.items()
        ]
        vars(function)["__signature__"] = signature.replace(parameters=[*own, *keywords])
        described = (f"{name}: {option.help}" for name, option in more.items())
        function.__doc__ = "\n".join([inspect.getdoc(function) or "", "", *described])
        return function

    return decorate


def _typed_dict(name: str, kind: type[TaskOptions], **more: Any) -> Any:
    """The type of a dict of a request's keywords, and of `more`."""
    types = {field: option.kind.annotation for field, option in kind.declared().items()}
    return TypedDict(name, types | more, total=False)  # type: ignore[operator]


ServiceOptions: Any = _typed_dict("ServiceOptions", judging.ServiceOptions)
RunOptions: Any = _typed_dict("RunOptions", Judging)
JudgeOptions: Any = _typed_dict("JudgeOptions", Judging, db=File | None, dataset=str)
OutputOptions: Any = _typed_dict("OutputOptions", Output)


def run_request(kind: type[Judging], options: Mapping[str, Any]) -> judging.RunOptions:
    """A program's run is of SEAV alone, unless it names evaluators. `kind` limits the options."""
    return kind(**{**options, "evaluators": options.get("evaluators") or "seav"}).as_a(
        judging.RunOptions
    )


def plain(result: Mapping[str, Any]) -> dict[str, Any]:
    """Without our enums or numpy's numbers, which a pickle or a YAML file would come to rely on."""
    return dict(json.loads(json.dumps(result)))


def given_rows(samples: Iterable[Given] | DataFrame) -> list[Given]:
    pandas = sys.modules.get("pandas")  # whoever has a frame has imported it
    is_frame = pandas and isinstance(samples, pandas.DataFrame)
    return [_native(_named(row)) for row in (_frame_rows(samples) if is_frame else samples)]


def _named(row: Any) -> Any:
    """A named tuple or a Series by its names: as a pair, its response could come first."""
    if len(fields := getattr(row, "_fields", ())) > 2 or "response" in fields:
        return row._asdict()
    pandas = sys.modules.get("pandas")
    return row.to_dict() if pandas and isinstance(row, pandas.Series) else row


def _frame_rows(frame: Any) -> Iterable[Any]:
    if named := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(named)
    if not frame.columns.is_unique:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise UsageError(f"The DataFrame has two columns named {repeated}.")
    return list(frame.to_dict("records"))


def _native(value: Any) -> Any:
    """numpy's values as Python's, and pandas' missing ones as None."""
    pandas = sys.modules.get("pandas")
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return None
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _native(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_native, value))
    return value
