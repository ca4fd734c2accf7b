"""Token counts without a tokenizer, which would have to be downloaded. All are approximate."""

from __future__ import annotations

import re
from itertools import islice

# A common word is one token, figures go in threes, and other scripts cost about one a character.
_TOKEN = re.compile(r"['’]?[A-Za-z]{1,10}|[0-9]{1,3}|[\u00c0-\u06ff]{1,2}|[!-/:-@\[-`{-~]{1,3}|\S")


def first_tokens(text: str, count: int) -> str:
    """The text up to about `count` tokens; all of it if it has no more."""
    beyond = next(islice(_TOKEN.finditer(text), count, None), None)
    return text[: beyond.start()].rstrip() if beyond else text


def has_at_most(text: str, count: int) -> bool:
    return first_tokens(text, count) == text
