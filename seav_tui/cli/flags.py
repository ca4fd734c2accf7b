"""From a task's options to a command's flags, and back to a command that can be pasted."""

import os
import pkgutil
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from seav_tui.options.base import Option, TaskOptions
from seav_tui.options.remedies import CannotRun
from seav_tui.options.values import Choice, File, Several, Unfit

EVERYDAY, MORE = "Options", "More options"


class Flag(click.Option):
    """A click option, with the heading under which the help lists it."""

    def __init__(self, *names: str, heading: str = EVERYDAY, **more: Any) -> None:
        super().__init__(names, **more)
        self.heading = heading


class FlagsOf:
    """The flags for a task's options, which the command receives checked, as the argument `name`.

    With a `heading`, they are an optional part of another task, and the help lists them under it.
    The fields in `but` get no flag.
    """

    def __init__(
        self,
        kind: type[TaskOptions],
        name: str = "options",
        *,
        heading: str | None = None,
        but: tuple[str, ...] = (),
    ) -> None:
        self.kind, self.name = kind, name
        self.parameters = {
            field: _parameter(field, option, heading)
            for field, option in kind.declared.items()
            if field not in but
        }

    def gather(self, given: dict[str, Any]) -> None:
        """In the arguments that click has parsed, replace these flags by the task's options."""
        parsed = {field: given.pop(field) for field in self.parameters}
        # Click gives () for a repeatable flag that was left out.
        typed = {field: value for field, value in parsed.items() if value != ()}
        try:
            given[self.name] = self.kind(**typed)
        except Unfit as unfit:
            option = self.kind.declared[unfit.name]
            raise click.BadParameter(
                f"{unfit.given!r} is not {unfit.wanted}.",
                param_hint=repr(option.metavar if option.argument else option.flag),
            ) from None


class Subcommand(click.Command):
    """`function` is MODULE:NAME in this package. It is imported when the subcommand runs."""

    def __init__(
        self, name: str, function: str, help: str, *parts: FlagsOf | click.Parameter
    ) -> None:
        super().__init__(name, callback=self._call, help=help)
        self.short_help = self.get_short_help_str(limit=200)  # wrapped, not cut off
        self._function = function
        self._tasks = [each for each in parts if isinstance(each, FlagsOf)]
        for part in parts:
            self.params += part.parameters.values() if isinstance(part, FlagsOf) else [part]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the everyday options first, and the others under headings of their own."""
        sections: dict[str, list[tuple[str, str]]] = {EVERYDAY: []}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections.setdefault(getattr(parameter, "heading", EVERYDAY), []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)

    def _call(self, **given: Any) -> None:
        for flags in self._tasks:
            flags.gather(given)
        pkgutil.resolve_name(f"seav_tui.cli.{self._function}")(**given)


def _parameter(field: str, option: Option, heading: str | None) -> click.Parameter:
    """Click only splits the words and completes them. The task's options read and check them."""
    kind, metavar = option.kind, option.metavar or ""
    one = kind.each if isinstance(kind, Several) else kind
    completed_as = click.Path(readable=False) if isinstance(one, File) else None
    if option.argument:
        return click.Argument(
            [field],
            nargs=-1 if kind.repeated else 1,
            required=not (heading or metavar.startswith("[")),
            type=completed_as,
            metavar=f"[{metavar}]" if heading else metavar,
        )
    value: dict[str, Any] = {"is_flag": True}
    if kind.words:
        value = {"nargs": kind.words, "multiple": kind.repeated, "type": completed_as}
    if isinstance(one, Choice):
        metavar = metavar or f"[{'|'.join(one.choices)}]"
        value["shell_complete"] = click.Choice(one.choices).shell_complete
    default = option.unless_given
    if option.default not in (kind.default, None, ""):
        default = str(option.default)
    return Flag(
        *filter(None, [option.short, option.flag, field]),
        heading=heading or (EVERYDAY if option.everyday else MORE),
        metavar=metavar or None,
        help=f"{option.help}  [default: {default}]" if default else option.help,
        **value,
    )


def _default_db() -> Path:
    return Path(os.environ.get("SEAV_DB") or "seav.db")


def db_flag(
    default: object = _default_db, help: str = "The database.  [default: SEAV_DB, else seav.db]"
) -> Flag:
    path = click.Path(dir_okay=False, path_type=Path)
    return Flag("--db", type=path, default=default, metavar="FILE", help=help)


def command_line(name: str, db: Path, *options: TaskOptions) -> str:
    """The command with these options, ready to paste into a shell."""
    words = [word for each in options for word in each.as_words()]
    if db != _default_db():
        words += ["--db", str(db)]
    return shlex.join(["seav", name, *words])


def spell_as_commands(error: CannotRun, name: str, db: Path, *options: TaskOptions) -> None:
    """Make the error show each remedy as a whole command. Its changes go to the last `options`."""
    *others, last = options

    def spell(**changes: Any) -> str:
        return "\n    " + command_line(name, db, *others, replace(last, **changes))

    error.spell = spell


@contextmanager
def remedies_as_commands(name: str, db: Path, *options: TaskOptions) -> Iterator[None]:
    """Apply `spell_as_commands` to a `CannotRun` that is raised inside."""
    try:
        yield
    except CannotRun as error:
        spell_as_commands(error, name, db, *options)
        raise
