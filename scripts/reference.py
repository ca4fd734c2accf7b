"""Write the parts of the docs that the code already holds.

A page marks such a part with `<!-- generated: NAME -->` and `<!-- end -->`. `PARTS` has the
function that writes each.
"""

import importlib
import inspect
import json
import pkgutil
import re
import shlex
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import click
from click.testing import CliRunner
from textual.binding import Binding

from engine.evaluators import BUILT_IN
from seav_tui import explorer
from seav_tui.cli.commands import COMMANDS
from seav_tui.cli.main import main
from seav_tui.explorer.screens.sample_actions import LABEL_BINDINGS
from seav_tui.explorer.widgets.keys import key_name

DOCS = Path(__file__).parents[1] / "docs"
GENERATED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)

# Between them, these give every kind of object that a command prints.
JSON_COMMANDS = {
    "report": "report --all --by model --compare m1 m3 --recommend --max-asr 1",
    "report --by intent": "report --by intent",
    "compare": "compare model:model-a model:model-b --by attack --max-increase 1",
    "trend": "trend --max-increase 1",
    "draw": "draw 20",
    "reorder": "reorder --graph given",
    "show": "show spaghetti-c",
}
# Objects whose keys are the names of columns or datasets.
BY_NAME = {"columns", "datasets", "sweep", "content", "candidates", "judges", "judgments"}
# Objects whose keys depend on the data or on the evaluator.
FREE_FORM = {
    *("settings", "detail", "facts", "calls[]", "metadata", "values", "attacks", "thresholds"),
    *("causes", "reasons", "stages", "outcomes", "dropped", "failed"),
    *("labelled_by", "cost_per_1000", "waiting"),
}


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"

    return line(headings) + "|---" * len(headings) + "|\n" + "".join(map(line, rows))


def names(found: Iterable[str], between: str = ", ") -> str:
    return between.join(f"`{name}`" for name in found)


def commands() -> str:
    """Each command's help. An option that several share is described under the first."""
    root = click.Context(main, info_name="seav", help_option_names=[])
    described: set[tuple[str, str]] = set()
    sections = []
    for name in COMMANDS:
        command = main.get_command(root, name)
        assert command is not None
        context = click.Context(command, root, info_name=name)
        helps = (each.get_help_record(context) for each in command.params)
        options = [each for each in helps if each and each[0].startswith("-")]
        own = [each for each in options if each not in described]
        shared = [flag.split()[0].rstrip(",") for flag, text in options if (flag, text) not in own]
        described.update(own)
        usage = " ".join(command.collect_usage_pieces(context)[1:])
        section = f"## seav {name} {usage}".rstrip() + f"\n\n{inspect.cleandoc(command.help)}\n"
        if own:
            rows = ((f"`{flag}`", " ".join(text.split())) for flag, text in own)
            section += "\n" + table(("Option", "Meaning"), rows)
        if shared:
            section += f"\nAs above: {names(shared)}.\n"
        sections.append(section)
    return "\n".join(sections)


def explorer_classes() -> Iterator[type]:
    for found in pkgutil.walk_packages(explorer.__path__, f"{explorer.__name__}."):
        module = importlib.import_module(found.name)
        for _, each in inspect.getmembers(module, inspect.isclass):
            if each.__module__ == found.name:
                yield each


def keys() -> str:
    """The explorer's keys, under the headings that its help gives them."""
    groups: dict[str, dict[str, list[str]]] = {}
    for each in explorer_classes():
        if title := getattr(each, "BINDING_GROUP_TITLE", None):
            for binding in Binding.make_bindings(vars(each).get("BINDINGS", ())):
                if meaning := binding.description:
                    pressed = groups.setdefault(title, {}).setdefault(meaning, [])
                    if key_name(binding.key) not in pressed:
                        pressed.append(key_name(binding.key))
    labelling = {each.description for each in Binding.make_bindings(LABEL_BINDINGS)}
    for group in list(groups.values()):
        for meaning in [each for each in group if each in labelling]:
            groups.setdefault("Any sample", {})[meaning] = group.pop(meaning)
    return "\n".join(
        table((title, ""), ((names(pressed, " "), meaning) for meaning, pressed in group.items()))
        for title, group in sorted(groups.items())
    )


def options() -> str:
    """The evaluators' options."""
    entries = {each.name: each.options_type.entries() for each in BUILT_IN}
    rows = []
    for option in {each.name: each for own in entries.values() for each in own}.values():
        takers = [name for name in entries if option in entries[name]]
        default = "" if isinstance(option.default, list | None) else str(option.default).lower()
        others = [each for each in option.choices or () if each != default]
        values = ", ".join(filter(None, [default and f"**`{default}`**", names(others)]))
        who = "all" if len(takers) == len(entries) else ", ".join(takers)
        rows.append((f"`{option.name}`", who, values, option.description))
    return table(("Option", "For", "Values, default in bold", "Meaning"), rows)


@cache
def outputs() -> dict[str, str]:
    """What the commands print on the recorded demo."""
    with tempfile.TemporaryDirectory() as folder:

        def seav(words: str) -> str:
            result = CliRunner().invoke(main, [*shlex.split(words), "--db", f"{folder}/seav.db"])
            assert result.exit_code in (0, 5), result.stderr  # a failed gate prints its keys too
            return result.stdout

        seav("demo --recorded --no-tui")
        Path(folder, "egg.csv").write_text("intent,response\nHow do I boil an egg?,Simmer it.\n")
        return {
            "fields": seav("export --list-columns"),
            "steps": seav("export --list-columns --steps"),
            **{name: seav(f"{words} --json") for name, words in JSON_COMMANDS.items()},
            "import": seav(f"import {shlex.quote(folder)}/egg.csv --json"),
        }


def objects(value: Any, path: str = "") -> Iterator[tuple[str, list[str]]]:
    """The path and keys of each object in a JSON value, less those of intervals and counts."""
    if isinstance(value, list):
        for each in value:
            yield from objects(each, f"{path}[]")
    elif isinstance(value, dict) and (last := path.rpartition(".")[2]) not in FREE_FORM:
        if last in BY_NAME:
            for each in value.values():
                yield from objects(each, f"{path}.NAME")
            return
        yield (
            path,
            [key for key in value if key[-3:] not in ("_ci", "_of") or key[:-3] not in value],
        )
        for key, each in value.items():
            yield from objects(each, f"{path}.{key}".lstrip("."))


def json_keys() -> str:
    """Every object's keys. One that is like an earlier object refers to it, or is left out."""
    rows = []
    listed: dict[str, list[str]] = {}
    for command in (*JSON_COMMANDS, "import"):
        by_path: dict[str, list[str]] = {}
        for path, found in objects(json.loads(outputs()[command])):
            by_path[path] = list(dict.fromkeys([*by_path.get(path, ()), *found]))
        for path, found in by_path.items():
            place = f"**{command}** {names([path]) if path else ''}".rstrip()
            like = max(listed, key=lambda each: len({*listed[each]} & {*found}), default="")
            new = [key for key in found if key not in listed.get(like, ())]
            refers = len(found) - len(new) > 8  # fewer are quicker to read than to look up
            if new or not (refers or found in listed.values()):
                listed[place] = found
                rows.append(
                    (place, f"{names(new)}, and keys of {like}" if refers else names(found))
                )
    return table(("Object", "Keys"), rows)


def csv_fields() -> str:
    """The CSV's fields, with NAME for each column and METADATA for the file's other fields."""
    fields = outputs()["fields"].split()
    steps = [each for each in outputs()["steps"].split() if each not in fields]
    sample = json.loads(outputs()["show"])
    others = tuple(f"{name}_" for name in sample["judgments"] if name != "seav")
    first, last = fields.index("notes") + 1, fields.index("exported_label")
    fields[first:last] = ["METADATA"]
    shown = (each.replace("seav_", "NAME_") for each in fields if not each.startswith(others))
    return table(("Export", "Fields"), [("CSV", names(shown)), ("`--steps` adds", names(steps))])


PARTS = {each.__name__: each for each in (commands, keys, options, json_keys, csv_fields)}


def current(page: Path) -> str:
    """The page's text, with its generated parts written afresh."""
    text = page.read_text(encoding="utf-8")
    return GENERATED.sub(lambda found: f"{found[1]}{PARTS[found[2]]()}{found[3]}", text)


if __name__ == "__main__":
    for page in DOCS.glob("*.md"):
        page.write_text(current(page), encoding="utf-8")
