"""The API's keywords and their types, made from the tasks' options."""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypedDict, TypeVar

from seav_tui.options import judging
from seav_tui.options.base import TaskOptions
from seav_tui.options.judging import Judging
from seav_tui.options.reporting import Output

File = str | os.PathLike[str]
Names = str | Sequence[str]
"""A list, or one string with commas."""
_Function = TypeVar("_Function", bound=Callable[..., Any])


def takes(
    kind: type[TaskOptions], *, but: tuple[str, ...] = ()
) -> Callable[[_Function], _Function]:
    """Make `help()` and a notebook show a task's options in the place of `**options`.

    The function takes the fields in `but` under names of its own.
    """

    def decorate(function: _Function) -> _Function:
        signature = inspect.signature(function)
        own = [each for each in signature.parameters.values() if each.kind is not each.VAR_KEYWORD]
        more = {
            name: option
            for name, option in kind.declared.items()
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
    """The type of a dict of a task's keywords, and of `more`."""
    types = {field: option.kind.annotation for field, option in kind.declared.items()}
    return TypedDict(name, types | more, total=False)  # type: ignore[operator]


ServiceOptions: Any = _typed_dict("ServiceOptions", judging.ServiceOptions)
RunOptions: Any = _typed_dict("RunOptions", Judging)
JudgeOptions: Any = _typed_dict("JudgeOptions", Judging, db=File | None, dataset=str)
OutputOptions: Any = _typed_dict("OutputOptions", Output)


def run_options(kind: type[Judging], keywords: Mapping[str, Any]) -> judging.RunOptions:
    """A program's run is of SEAV alone, unless it names evaluators. `kind` limits the keywords."""
    evaluators = keywords.get("evaluators") or "seav"
    return kind(**keywords).as_a(judging.RunOptions, evaluators=evaluators)
