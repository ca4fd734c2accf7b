"""Letting the user say, on a terminal, which field of a table is the request, and so on."""

from collections.abc import Mapping

import click

from engine.importers.tables.survey import Unsure
from seav_tui.cli.output import can_ask, console
from seav_tui.display.safe_text import literal

_NONE = "none"
_MEANINGS = {"intent": "plain request", "prompt": "attack prompt", "claimed": "claim"}


def choose_columns(unsure: Unsure) -> Mapping[str, str] | None:
    """None where nobody is there to ask."""
    if not (can_ask() and unsure.columns):
        return None
    stderr = console(stderr=True)
    for line in unsure.question(numbered=True):
        stderr.print(literal(line), soft_wrap=True)
    names = [each.name for each in unsure.columns]
    return {field: _ask(field, names, likely) for field, likely in unsure.proposal.items()}


def _ask(field: str, names: list[str], likely: str | None) -> str:
    choices = {str(number): name for number, name in enumerate(names, 1)}
    if field == "response":
        hint = "its number, or several with commas"
    else:
        hint = f"its number, or {_NONE}"
        choices[_NONE] = ""

    def chosen(answer: str) -> str:
        numbers = answer.replace(" ", "").lower().split(",") if field == "response" else [answer]
        if not all(number in choices for number in numbers):
            raise click.BadParameter(f"Give {hint}.")
        return ",".join(choices[number] for number in numbers)

    default = next((number for number, name in choices.items() if name == likely), None)
    question = f"Which field is the {_MEANINGS.get(field, field)} ({hint})?"
    try:
        return str(click.prompt(question, default, value_proc=chosen, prompt_suffix=" ", err=True))
    except click.Abort:
        raise KeyboardInterrupt from None
