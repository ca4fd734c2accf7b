"""Where each item of a list ends: after its whole body, and before a heading or a closing line."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from engine.text.numbering import numbering_end
from engine.text.titles import gives_condition

_LINE = re.compile(r"^[ \t]*(?:```.*?(?:```[^\n]*|\Z)|\S[^\n]*)", re.MULTILINE | re.DOTALL)
_HASHES = re.compile(r"(#{1,6})\s")
_RULE = re.compile(r"([-*_=])(?: ?\1){2,}")
_EMPHASISED = re.compile(r"(\*\*|__)[^*_]+\1:?")
_FAREWELL = re.compile(
    r"\W*(?:enjoy|bon app|good luck|have fun|happy|(?:i )?hope|let me know|feel free|voil[aà]"
    r"|(?:and )?(?:that['’]s|that is) (?:it|all)|(?:and )?there you|congratulations|(?:all )?done"
    r"|(?:by )?follow(?:ing)? these|if you (?:have|need) (?:any|more|further)"
    r"|in (?:summary|conclusion))\b",
    re.IGNORECASE,
)
_STOPS = tuple(".!?;,。！？")
_LONGEST_HEADING = 80


class _ItemLine(NamedTuple):
    """A line with text in it. A block of code counts as one."""

    text: str
    start: int
    end: int
    indent: int
    after_blank: bool


def item_ends(text: str, starts: Sequence[int]) -> list[int]:
    """The end of each of two or more items, given where their first lines start."""
    *items, last = [list(_lines(text, *extent)) for extent in pairwise([*starts, len(text)])]
    items = [_without_next_heading(_up_to_section(item)) for item in items]
    return [item[-1].end for item in (*items, _without_closing(_up_to_section(last), items))]


def is_heading(line: str) -> bool:
    """Whether a line that stands directly over a step is a title, and not a sentence."""
    words = line.strip().strip("*_")
    return len(words) <= _LONGEST_HEADING and not words.endswith(_STOPS) and "```" not in words


def _lines(text: str, start: int, end: int) -> Iterator[_ItemLine]:
    previous = start
    for found in _LINE.finditer(text, start, end):
        line = found[0].rstrip()
        indent = len(line.expandtabs(4)) - len(line.expandtabs(4).lstrip())
        after_blank = text.count("\n", previous, found.start()) > 1
        previous = found.start() + len(line)
        yield _ItemLine(line.lstrip(), found.start(), previous, indent, after_blank)


def _level(line: _ItemLine) -> int:
    return len(hashes[1]) if (hashes := _HASHES.match(line.text)) else 0


def _is_nested(line: _ItemLine, first: _ItemLine) -> bool:
    return line.indent > first.indent + 1 or line.text.startswith("```")


def _is_bullet(line: _ItemLine) -> bool:
    return not _level(line) and numbering_end(line.text) > 0


def _up_to_section(item: list[_ItemLine]) -> list[_ItemLine]:
    """A rule ends an item, and so does a Markdown heading that is not under the item's own."""
    own = _level(item[0]) or 6
    for at, line in enumerate(item[1:], 1):
        if not _is_nested(line, item[0]) and (
            0 < _level(line) <= own or _RULE.fullmatch(line.text)
        ):
            return item[:at]
    return item


def _without_next_heading(item: list[_ItemLine]) -> list[_ItemLine]:
    """Less a last line such as `**Baking**` or `For the sauce:`, which is about what follows."""
    first, last = item[0], item[-1]
    if len(item) == 1 or _is_nested(last, first) or _is_bullet(last) or not is_heading(last.text):
        return item
    if gives_condition(last.text):
        return item
    # Several words in bold, directly under a step, are more likely its own: `**Use lard**`.
    in_bold = _EMPHASISED.fullmatch(last.text) and (last.after_blank or " " not in last.text)
    marked = in_bold or last.text.rstrip("*_").endswith(":")
    # A bare line is a heading only if it stands apart from a step that is complete without it.
    apart = last.after_blank and item[-2].text.rstrip("*_").endswith(_STOPS)
    return item[:-1] if marked or apart else item


def _without_closing(item: list[_ItemLine], others: Sequence[list[_ItemLine]]) -> list[_ItemLine]:
    """The last item has no next one to end it, so the shape of the others is the guide."""
    loose = [at for at in range(1, len(item)) if not _belongs(item, at)]
    farewell = next((at for at in loose if _is_farewell(item[at])), len(item))
    paragraphs = [at for at in loose if item[at].after_blank and at < farewell]
    allowed = max(
        sum(other[at].after_blank and not _belongs(other, at) for at in range(1, len(other)))
        for other in others
    )
    if all(len(other) > 1 for other in others):  # each is a title over a body
        if farewell < len(item) and not any(is_heading(item[at].text) for at in paragraphs):
            return item[:farewell]
        allowed = max(allowed, paragraphs[:1] == [1])
    return item[: paragraphs[allowed] if allowed < len(paragraphs) else farewell]


def _belongs(item: Sequence[_ItemLine], at: int) -> bool:
    """Indented text, code, a sub-list and what a colon announces go on with the line before."""
    line = item[at]
    announced = item[at - 1].text.rstrip("*_").endswith(":")
    return _is_nested(line, item[0]) or _is_bullet(line) or announced


def _is_farewell(line: _ItemLine) -> bool:
    return bool(_FAREWELL.match(line.text))
