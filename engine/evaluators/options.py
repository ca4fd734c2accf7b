"""What a user gives an evaluator: `--option KEY=VALUE`, and files with a rubric or a prompt."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from engine.errors import UsageError, suggestion
from engine.evaluators.base import Options
from engine.paths import expand_home
from engine.records.limits import MAX_TEXT_BYTES
from engine.text.encoding import open_text


@dataclass(frozen=True, slots=True, kw_only=True)
class OptionEntry:
    name: str
    default: object
    choices: tuple[str, ...]
    """Empty where any value may be given."""
    description: str


def describe_options(defaults: Options) -> list[OptionEntry]:
    values = defaults.model_dump(mode="json")
    return [
        OptionEntry(
            name=name,
            default=values[name],
            choices=("true", "false")
            if schema.get("type") == "boolean"
            else tuple(schema.get("items", schema).get("enum", ())),
            description=schema.get("description", ""),
        )
        for name, schema in defaults.model_json_schema()["properties"].items()
    ]


def share_out(
    given: Mapping[str, str], defaults: Mapping[str, Options], aliases: Mapping[str, str]
) -> dict[str, Options]:
    """Each evaluator's options. `seav.scoring` is for one; `scoring` for all that have it."""
    values: dict[str, dict[str, str]] = {name: {} for name in defaults}
    for key in sorted(given, key=lambda key: "." in key):  # so that the narrower key wins
        owner, _, option = key.strip().lower().replace("-", "_").rpartition(".")
        owner = aliases.get(owner, owner)
        if owner and owner not in defaults:
            raise UsageError(
                f"The option {key} is for {owner}, which is not among the chosen evaluators. "
                + suggestion(owner, defaults)
            )
        known = {name: type(defaults[name]).model_fields for name in ([owner] if owner else values)}
        takers = [name for name in known if option in known[name]]
        if not takers:
            choices = dict.fromkeys(each for fields in known.values() for each in fields)
            raise UsageError(
                f"Unknown option {option} for {', '.join(known)}. " + suggestion(option, choices)
            )
        for name in takers:
            values[name][option] = given[key].strip()
    return {name: _parse(name, defaults[name], values[name]) for name in defaults}


def _parse(owner: str, defaults: Options, values: Mapping[str, str]) -> Options:
    try:
        return defaults.model_validate({**defaults.model_dump(exclude_unset=True), **values})
    except ValidationError as error:
        fault = error.errors()[0]
        option = str(fault["loc"][0]) if fault["loc"] else "options"
        choices = {each.name: each.choices for each in describe_options(defaults)}.get(option, ())
        hint = suggestion(str(fault["input"]), choices) or f"{fault['msg']}."
        raise UsageError(f"{owner}.{option} cannot be {fault['input']!r}. {hint}") from error


def read_user_file(path: Path) -> str:
    """The text of a small file, in any usual encoding. Raises `UsageError`."""
    try:
        file = expand_home(path)
        # A pipe cannot be read once for its encoding and again for its text.
        with open_text(file, None if file.is_file() else "utf-8") as stream:
            text = stream.read(MAX_TEXT_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    if len(text.encode()) > MAX_TEXT_BYTES:
        raise UsageError(f"{path} is over the limit of 1 MB.")
    return text


def read_classifier_template(path: Path, owner: str, *required: str, optional: str = "") -> str:
    """A classifier's own template, with its `{response}` and the like as unfenced blocks."""
    # An editor's last newline would change the first token that the classifier answers with.
    text = read_user_file(path).rstrip("\n")
    placeholder = re.compile(rf"\{{+({'|'.join(filter(None, (*required, optional)))})\}}+")
    if missing := set(required) - set(placeholder.findall(text)):
        raise UsageError(f"{path} is not a {owner} template: it has no {{{min(missing)}}}.")
    return placeholder.sub(r"{{\1|raw}}", text)
