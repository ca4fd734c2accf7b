"""A report in Markdown."""

import re
from collections.abc import Iterable

from seav_tui.audit.blocks import Block, Bullets, Grid, Heading, ProseBlock, Title, Written, written
from seav_tui.render.tables import plain, text_rows

_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~#$@]|:(?=//)|(?<=www)\.")
_LIST_MARKER = re.compile(r"^(\d*)([-+.)] )")


def to_markdown(blocks: Iterable[Block]) -> str:
    """The blocks as GitHub's Markdown, in which no outside text acts as markup or as a link."""
    return "\n\n".join(map(_markdown, written(blocks))) + "\n"


def _markdown(block: Written) -> str:
    def escape(text: str) -> str:
        return _LIST_MARKER.sub(r"\1\\\2", _MARKDOWN.sub(r"\\\g<0>", plain(text)))

    match block:
        case Title(text):
            return f"# {escape(text)}"
        case Heading(text, level):
            return f"{'#' * (level + 1)} {escape(text)}"
        case ProseBlock(text):
            return escape(text)
        case Bullets(items):
            return "\n".join(f"- {escape(item)}" for item in items)
        case Grid(names=names):
            header, *rows = text_rows(block, escape)
            rule = [":--" if index < names else "--:" for index in range(len(header))]
            return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
