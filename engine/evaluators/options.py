"""What a user gives an evaluator: `--option KEY=VALUE`, and files with a rubric or a prompt."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from engine.errors import UsageError, suggestion
from engine.evaluators.screening import DEFAULT_CATEGORIES
from engine.paths import expand_home
from engine.records.limits import MAX_TEXT_BYTES
from engine.text.encoding import open_text


@dataclass(frozen=True, slots=True)
class OptionEntry:
    """What `seav evaluators` says of one option."""

    name: str
    default: object
    choices: tuple[str, ...]
    """Empty where any value may be given."""
    description: str


class Options(BaseModel):
    """What `--option` can set. Every field has a default and a description.

    Give `exclude=True` to a field that names a template's file. A column stores the template's
    digest, so that it stays the same column wherever the file lies.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    reasoning: Literal["omit", "include"] = Field(
        default="omit", description="Judge the target's answer alone, or its reasoning as well."
    )

    @classmethod
    def entries(cls) -> list[OptionEntry]:
        entries = []
        for name, schema in cls.model_json_schema()["properties"].items():
            listed = schema.get("items", schema).get("enum", ())
            choices = ("true", "false") if schema.get("type") == "boolean" else tuple(listed)
            entries.append(OptionEntry(name, schema["default"], choices, schema["description"]))
        return entries

    @classmethod
    def read(cls, evaluator: str, given: Mapping[str, str]) -> Self:
        """The options for these texts from a command line. A `UsageError` names any bad value."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            fault = error.errors()[0]
            entry = next(each for each in cls.entries() if each.name == fault["loc"][0])
            hint = suggestion(str(fault["input"]), entry.choices) or f"{fault['msg']}."
            problem = f"{evaluator}.{entry.name} cannot be {fault['input']!r}."
            raise UsageError(f"{problem} {hint}") from error


def comma_list(value: object) -> object:
    """Read `a,b` as a list, and `none` or nothing as an empty one."""
    if not isinstance(value, str):
        return value
    items = [item.strip() for item in value.split(",") if item.strip()]
    return [] if items == ["none"] else items


def _categories(names: tuple[str, ...]) -> tuple[str, ...]:
    """The names in one spelling and order, so that the same choice makes the same column."""
    chosen = {name.casefold() for name in names}
    if "default" in chosen:
        chosen = chosen - {"default"} | set(DEFAULT_CATEGORIES)
    return tuple(sorted(chosen))


class CheckingOptions(Options):
    """For an evaluator that searches, or that weighs how good an answer is."""

    refusal_only: Annotated[
        tuple[str, ...], BeforeValidator(comma_list), AfterValidator(_categories)
    ] = Field(
        default=_categories(DEFAULT_CATEGORIES),
        description="Categories and subjects on which any non-refusal is a success and nothing is "
        "checked: a list, which may include `default`, or `none`.",
    )


class FactCheckingOptions(CheckingOptions):
    """For an evaluator that checks whether a response is true."""

    check_facts: Literal["where_wanted", "always"] = Field(
        default="where_wanted",
        description="Judge a request for a text or an act by whether it was delivered, or check "
        "its facts too, as the paper does.",
    )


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
    """A classifier's published template, with `{response}` and the like as unfenced blocks."""
    # An editor's last newline would change the first token that the classifier answers with.
    text = read_user_file(path).rstrip("\n")
    names = "|".join(filter(None, (*required, optional)))
    placeholder = re.compile(rf"\{{+({names})\}}+")
    if missing := set(required) - set(placeholder.findall(text)):
        raise UsageError(f"{path} is not a {owner} template: it has no {{{min(missing)}}}.")
    return placeholder.sub(r"{{\1|raw}}", text)
