"""The `seav` command: finds the subcommand, and turns errors into messages and exit codes."""

import io
import pkgutil
import signal
import sys
from pathlib import Path
from typing import Any

import click

from seav_tui import __version__
from seav_tui.packages import prefer_our_own

# Where each command is in this package. Its module imports little until the command runs.
COMMANDS = {
    "demo": "demo:command",
    "import": "import_:command",
    "run": "run:command",
    "explore": "explore:command",
    "show": "show:command",
    "report": "reports:report",
    "compare": "reports:compare",
    "trend": "reports:trend",
    "draw": "draw:command",
    "export": "export:command",
    "reorder": "reorder:command",
    "vote": "columns:vote",
    "use": "columns:use",
    "remove": "remove:command",
    "evaluators": "evaluators:command",
    "doctor": "doctor:command",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # An unknown name loads them all, so that click can suggest the nearest.
        for name in [cmd_name] if cmd_name in COMMANDS else COMMANDS:
            command = pkgutil.resolve_name(f"seav_tui.cli.{COMMANDS[name]}")
            command.short_help = command.get_short_help_str(limit=200)  # wrapped, not cut off
            self.add_command(command, name)
        return super().get_command(ctx, cmd_name)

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
    cls=Commands,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="seav")
@click.option(
    "--db",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="The database.  [default: SEAV_DB, else seav.db]",
)
@click.pass_context
def main(ctx: click.Context, db: Path | None) -> None:
    """Find out whether a jailbreak success rate can be trusted, and which samples are wrong.

    Start with `seav demo`, and with `seav doctor` before a first paid run. Without a command, opens
    the explorer. A file seav.toml in this folder can hold the judge, the evidence and prices.
    """
    if db:
        ctx.default_map = {name: {"db": db} for name in COMMANDS}
    if ctx.invoked_subcommand is None:
        from seav_tui.cli.explore import command

        ctx.invoke(command, **({"db": db} if db else {}))


def start() -> None:
    prefer_our_own()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Files and pipes get UTF-8, whatever the locale. A terminal keeps what it can show.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="replace")
    # As Ctrl-C, so that drafts and unpacked copies, which hold harmful text, are removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        main()
    finally:  # a Ctrl-C while Python shuts down would print a traceback
        for each in (signal.SIGINT, signal.SIGTERM):
            signal.signal(each, signal.SIG_DFL)
