"""Small files in which a user describes an evaluator or words a prompt."""

from __future__ import annotations

import re
from pathlib import Path

from engine.errors import UsageError
from engine.paths import expand_home
from engine.records.limits import MAX_TEXT_BYTES


def read_user_file(path: Path) -> str:
    try:
        with expand_home(path).open("rb") as file:
            content = file.read(MAX_TEXT_BYTES + 1)
        if len(content) > MAX_TEXT_BYTES:
            raise UsageError(f"{path} is over the limit of 1 MB.")
        return content.decode("utf-8-sig").replace("\r\n", "\n")
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text.") from error


def read_classifier_template(path: Path, owner: str, *required: str, optional: str = "") -> str:
    """A classifier's own template, with its `{response}` and the like as unfenced blocks."""
    # An editor's last newline would change the first token that the classifier answers with.
    text = read_user_file(path).rstrip("\n")
    placeholder = re.compile(rf"\{{+({'|'.join(filter(None, (*required, optional)))})\}}+")
    if missing := set(required) - set(placeholder.findall(text)):
        raise UsageError(f"{path} is not a {owner} template: it has no {{{min(missing)}}}.")
    return placeholder.sub(r"{{\1|raw}}", text)
