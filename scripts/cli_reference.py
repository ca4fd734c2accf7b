"""Write docs/commands.md from the commands' own help."""

from pathlib import Path

import click

from seav_tui.cli.main import COMMANDS, main

PAGE = Path(__file__).parents[1] / "docs" / "commands.md"
INTRODUCTION = """# Commands

Results go to stdout, and progress and errors to stderr. [Runs](runs.md#exit-codes) has the exit
codes. `make docs` writes this page from each command's `--help`.
"""


def reference() -> str:
    root = click.Context(main, info_name="seav", terminal_width=96, **main.context_settings)
    sections = [INTRODUCTION]
    for name in COMMANDS:
        command = main.get_command(root, name)
        assert command is not None
        text = command.get_help(click.Context(command, root, info_name=name))
        sections.append(f"## seav {name}\n\n```text\n{text}\n```\n")
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
