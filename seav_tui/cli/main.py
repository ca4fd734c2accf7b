"""Where `seav` starts: finds the subcommand, and turns errors into messages and exit codes."""

import io
import signal
import sys
from pathlib import Path
from typing import Any

import click

from seav_tui import __version__
from seav_tui.cli.commands import COMMANDS
from seav_tui.cli.flags import db_flag


class Seav(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in the order of their use, not of the alphabet

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.exceptions.Exit, click.ClickException, BrokenPipeError):
            raise
        except (Exception, KeyboardInterrupt) as error:
            from seav_tui.cli.output import explain

            ctx.exit(explain(error))


@click.group(
    "seav",
    cls=Seav,
    commands=COMMANDS,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="seav")
@click.pass_context
def main(ctx: click.Context, db: Path | None) -> None:
    """Find out whether a jailbreak success rate can be trusted, and which samples are wrong.

    Start with `seav demo`, and with `seav doctor` before a first paid run. Without a command, opens
    the explorer. A file seav.toml in this folder can hold the judge, the evidence and prices.
    """
    if db:
        ctx.default_map = {name: {"db": db} for name in COMMANDS}
    if ctx.invoked_subcommand is None:
        ctx.invoke(COMMANDS["explore"], **({"db": db} if db else {}))


main.params.append(db_flag(default=None))


def start() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Files and pipes get UTF-8, whatever the locale. A terminal keeps what it can show.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="replace")
    # SIGTERM acts as Ctrl-C, so that temporary files, which may hold harmful text, are removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        main()
    finally:  # a Ctrl-C while Python shuts down would print a traceback
        for each in (signal.SIGINT, signal.SIGTERM):
            signal.signal(each, signal.SIG_DFL)
