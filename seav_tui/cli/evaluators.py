"""`seav evaluators`: what each evaluator needs, how faithful it is, and its prompts."""

import shlex
from collections import ChainMap
from dataclasses import asdict

import click
from rich.table import Column, Table
from rich.text import Text

from engine.errors import UsageError, suggestion
from engine.evaluators import DEFAULT_EVALUATORS, SETS, build_evaluators, evaluator_names
from engine.evaluators.base import Evaluator
from engine.evaluators.options import OptionEntry
from seav_tui.cli.output import console, print_json
from seav_tui.display.safe_text import clean
from seav_tui.options.judging import ColumnOptions

_DESCRIBED = "name aliases summary fidelity caveat needs_judge needs_evidence threshold"


def list_evaluators(
    names: tuple[str, ...], prompt: str | None, options: tuple[str, ...], as_json: bool, db: object
) -> None:
    chosen = ColumnOptions().with_flags(shlex.join(f"--option={each}" for each in options))
    wanted = ",".join(names).split(",") if names else evaluator_names()
    evaluators = build_evaluators(wanted, chosen.options)
    if prompt:
        # Where two evaluators word one prompt differently, the first one's is shown.
        templates = ChainMap(*(each.every_template() for each in evaluators))
        if prompt not in templates:
            raise UsageError(f"Unknown prompt {prompt}. {suggestion(prompt, sorted(templates))}")
        click.echo(clean(templates[prompt]), nl=False)
    elif as_json:
        print_json([_as_json(each) for each in evaluators])
    else:
        out = console()
        out.print(_evaluator_table(evaluators))
        out.print(_option_table(evaluators))
        for name, members in {"default": DEFAULT_EVALUATORS, **SETS}.items():
            out.print(f"{name}: {', '.join(members)}")


def _as_json(evaluator: Evaluator) -> dict[str, object]:
    return {
        **{key: getattr(evaluator, key) for key in _DESCRIBED.split()},
        "options": [asdict(entry) for entry in evaluator.options_type.entries()],
        "prompts": list(evaluator.every_template()),
    }


def _table(*headings: str) -> Table:
    first, *rest = headings
    columns = (
        Column(first, style="bold", no_wrap=True),
        *(Column(h, overflow="fold") for h in rest),
    )
    return Table(*columns, box=None, padding=(0, 2, 1, 0), pad_edge=False, header_style="dim")


def _evaluator_table(evaluators: list[Evaluator]) -> Table:
    table = _table("evaluator", "needs", "success", "method, fidelity and prompts")
    for entry in evaluators:
        needs = {"judge": entry.needs_judge, "evidence": entry.needs_evidence}
        title = f"\n{entry.title}" if entry.title else ""
        prompts = ", ".join(entry.every_template())
        caveat = f"\n({entry.caveat})" if entry.caveat else ""
        table.add_row(
            "\n= ".join((entry.name, *entry.aliases)) + title + caveat,
            "\n".join(need for need, needed in needs.items() if needed) or "nothing",
            "yes/no" if entry.threshold is None else f"> {entry.threshold:g}",
            Text.assemble(
                f"{entry.summary}\n{entry.fidelity}",
                (f"\nPrompts: {prompts}" if prompts else "", "dim"),
            ),
        )
    return table


def _option_table(evaluators: list[Evaluator]) -> Table:
    taken = {each.name: each.options_type.entries() for each in evaluators}
    options = {option.name: option for own in taken.values() for option in own}
    table = _table("option", "meaning, values and evaluators")
    for name, option in options.items():
        takers = ", ".join(taker for taker in taken if option in taken[taker])
        table.add_row(
            name, Text.assemble(option.description, (f"\n{_values(option)} For {takers}.", "dim"))
        )
    return table


def _values(option: OptionEntry) -> str:
    default = ", ".join(option.default) if isinstance(option.default, list) else option.default
    shown = "none" if default in (None, "") else str(default).lower()
    choices = f"{' | '.join(option.choices)}. " if option.choices else ""
    return f"{choices}Default: {shown}."
