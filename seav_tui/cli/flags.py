"""The flags that commands share, and those that are made from a request's fields."""

import functools
import os
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from seav_tui.options.advice import CannotRun
from seav_tui.options.base import InvalidOption, Option, TaskOptions
from seav_tui.options.values import Choice, File, Several

Callback = Callable[..., None]

EVERYDAY, MORE = "Options", "More options"


class Flag(click.Option):
    def __init__(self, *args: Any, heading: str = EVERYDAY, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.heading = heading


class TaskCommand(click.Command):
    """Its help shows the everyday options first, and the others under headings of their own."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {EVERYDAY: []}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections.setdefault(getattr(parameter, "heading", EVERYDAY), []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)


def takes(
    kind: type[TaskOptions],
    name: str = "request",
    *,
    heading: str | None = None,
    but: tuple[str, ...] = (),
) -> Callable[[Callback], Callback]:
    """Give a command the flags of a request, which it receives checked, as the argument `name`.

    With a `heading`, the request is an optional part of another task, and is listed under that.
    The fields in `but` get no flag.
    """
    declared = {field: each for field, each in kind.declared().items() if field not in but}

    def decorate(callback: Callback) -> Callback:
        @functools.wraps(callback)
        def with_request(**given: Any) -> None:
            typed = {field: given.pop(field) for field in declared}
            try:
                request = kind(**{field: x for field, x in typed.items() if x != ()})
            except InvalidOption as invalid:
                raise _bad_parameter(invalid, declared[invalid.name]) from None
            callback(**given, **{name: request})

        for field, option in reversed(declared.items()):
            _parameter(field, option, heading)(with_request)
        return with_request

    return decorate


def command_line(name: str, db: Path, *requests: TaskOptions) -> str:
    """The command that makes these requests, ready to paste into a shell."""
    words = [word for request in requests for word in request.as_words()]
    return shlex.join(["seav", name, *words, *([] if db == default_db() else ["--db", str(db)])])


@contextmanager
def offering_commands(name: str, db: Path, *requests: TaskOptions) -> Iterator[None]:
    """Show each way round a refusal as a whole command. Its changes apply to the last request."""
    try:
        yield
    except CannotRun as refusal:
        *others, last = requests
        refusal.command = lambda changes: command_line(name, db, *others, replace(last, **changes))
        raise


def _parameter(field: str, option: Option, heading: str | None) -> Callable[[Callback], Callback]:
    """Click only splits the words. The request reads and checks them."""
    kind, metavar = option.kind, option.metavar or ""
    one = kind.each if isinstance(kind, Several) else kind
    is_path = isinstance(one, File)
    completed_as = click.Path(readable=False) if is_path else None
    if option.argument:
        required = not (heading or metavar.startswith("["))
        return click.argument(
            field,
            nargs=-1 if kind.repeated else 1,
            required=required,
            type=completed_as,
            metavar=f"[{metavar}]" if heading else metavar,
        )
    if isinstance(kind, Choice) and not metavar:
        metavar = f"[{'|'.join(kind.choices)}]"
    value: dict[str, Any] = {"is_flag": True}
    if kind.words:
        value = {"nargs": kind.words, "multiple": kind.repeated, "type": completed_as}
    if isinstance(one, Choice):
        value["shell_complete"] = lambda _, __, typed: [
            choice for choice in one.choices if choice.startswith(typed)
        ]
    is_plain = option.default not in (None, "", (), {}) and kind.words
    default = option.unless_given or (str(option.default) if is_plain else None)
    return click.option(
        *filter(None, [option.short, option.flag, field]),
        cls=Flag,
        heading=heading or (EVERYDAY if option.everyday else MORE),
        metavar=metavar or None,
        help=f"{option.help}  [default: {default}]" if default else option.help,
        **value,
    )


def _bad_parameter(invalid: InvalidOption, option: Option) -> click.BadParameter:
    return click.BadParameter(
        f"{invalid.unfit.given!r} is not {invalid.unfit.wanted}.",
        param_hint=repr(option.metavar if option.argument else option.flag),
    )


def default_db() -> Path:
    return Path(os.environ.get("SEAV_DB") or "seav.db")


db_option = click.option(
    "--db",
    type=click.Path(dir_okay=False, path_type=Path),
    default=default_db,
    metavar="FILE",
    help="The database.  [default: SEAV_DB, else seav.db]",
)
where_option = click.option(
    "--where", default="", metavar="FILTER", help="Only the samples that match this filter."
)
against_option = click.option(
    "--against", metavar="COLUMN", help="Audit this column's verdicts instead of `claimed`."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
yes_option = click.option(
    "--yes", "-y", is_flag=True, help="Do not ask before spending more than a dollar."
)
