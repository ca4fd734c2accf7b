"""One file of a corpus as a title and a text. Headings become Markdown's, whatever the format."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from engine.records import Passage
from engine.text.encoding import NotText, open_text
from engine.text.unicode import well_formed

if TYPE_CHECKING:
    from bs4 import Tag
    from pypdfium2 import PdfTextPage

HEADING = re.compile(r"^#{1,6}[ \t]+(\S.*)$", re.MULTILINE)
SUPERSCRIPT = re.compile(r"\^\s*[-+−–]?\d|\d \d+[⁄/]\d")
"""An exponent or a mixed fraction, as it is written out here."""
KINDS = "PDF, docx, HTML, Markdown or text"
TEXT_SUFFIXES = (".md", ".markdown", ".txt", ".text", ".rst")

_NOT_CONTENT = ("head", "script", "style", "noscript", "template", "svg", "nav", "footer")
_EXPONENT = re.compile(r"\s*[-+−–]?\d")  # which a footnote's [1] and the st of 1st are not
_AFTER_A_DIGIT = re.compile(r"(?<=\d)[-−]?\d(?=(\d*⁄)?)")
_PAGE_BREAK = "\f"
_PDFIUM = threading.Lock()  # PDFium may be used by one thread at a time


class Unreadable(Exception):
    """A file gives no text. The message says why, in a few words."""


def read_document(file: Path, name: str) -> tuple[Passage, int]:
    """The whole file, with `name` as its source, and how many of its pages gave no text.

    An opening heading is the title, and otherwise the file's name is. Raises `Unreadable`, or
    `OSError`.
    """
    if not os.path.isfile(file):  # noqa: PTH113 - unlike Path.is_file, it never raises
        raise Unreadable("a link or a folder that cannot be followed")
    suffix = file.suffix.lower()
    read = _text if suffix in TEXT_SUFFIXES else CONVERTERS.get(suffix)
    if read is None:
        raise Unreadable(f"not {KINDS}")
    pages = read(file).split(_PAGE_BREAK) if suffix == ".pdf" else [read(file)]
    text, title = "\n\n".join(pages).strip(), well_formed(re.sub(r"[-_]+", " ", file.stem))
    if heading := HEADING.match(text):
        text, title = text[heading.end() :].strip(), heading[1].strip()
    if not text:
        raise Unreadable("no text, as in a scan that needs OCR" if suffix == ".pdf" else "no text")
    return Passage(text, title, well_formed(name)), sum(not page.strip() for page in pages)


def _text(file: Path) -> str:
    try:
        with open_text(file) as text:
            return text.read()
    except NotText:
        raise Unreadable("not text in a known encoding") from None


def _html(file: Path) -> str:
    return _markdown(_text(file))


def _markdown(html: str) -> str:
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    converter = MarkdownConverter(
        heading_style="atx",
        bullets="-",
        strip=["a", "img", "b", "strong", "i", "em"],
        escape_asterisks=False,
        escape_underscores=False,
    )
    try:
        page = BeautifulSoup(html, "html.parser")
        title = " ".join(page.title.get_text().split()) if page.title else ""
        for element in page.find_all((*_NOT_CONTENT, "title")):
            # A page may leave its head unclosed, and the body is then parsed as a part of it.
            if not element.find("body"):
                element.extract()
        for raised in page.find_all("sup"):
            _spell_out(raised)
        text: str = converter.convert_soup(page).strip()
    except RecursionError:
        raise Unreadable("nested too deeply") from None
    return f"# {title}\n\n{text}" if title and not HEADING.match(text) else text


def _spell_out(raised: Tag) -> None:
    """Flattened, the superscripts of 10³ and 1¹⁄₂ would give other amounts: 103 and 11⁄2."""
    following = raised.find_next_sibling()
    between = raised.next_sibling.get_text().strip() if raised.next_sibling else ""
    if between.startswith("⁄") or (between == "/" and following and following.name == "sub"):
        raised.insert_before(" ")
    elif _EXPONENT.match(raised.get_text()):
        raised.insert_before("^")


def _docx(file: Path) -> str:
    import mammoth

    with file.open("rb") as stream:
        try:
            converted = mammoth.convert_to_html(
                stream, style_map="p[style-name='Title'] => h1:fresh", convert_image=lambda _: []
            )
        except Exception:  # zipfile's, expat's and mammoth's own, each in its own type
            raise Unreadable("damaged, or locked with a password") from None
    return _markdown(converted.value)


def _pdf(file: Path) -> str:
    import pypdfium2

    with _PDFIUM, file.open("rb") as stream:
        try:
            with pypdfium2.PdfDocument(stream) as pdf:
                pages = [_page_text(page.get_textpage()) for page in pdf]
        except pypdfium2.PdfiumError:
            raise Unreadable("damaged, or locked with a password") from None
    # PDFium marks a word that was hyphenated at a line's end with U+0002.
    return well_formed(_PAGE_BREAK.join(pages).replace("\r\n", "\n").replace("\x02", ""))


def _page_text(page: PdfTextPage) -> str:
    """A PDF marks no superscript: it is a smaller character that stands higher than the last."""
    from pypdfium2.raw import FPDFText_GetCharIndexFromTextIndex

    def extent(at: int) -> tuple[float, float]:
        index = max(FPDFText_GetCharIndexFromTextIndex(page, at), 0)
        _, bottom, _, top = page.get_charbox(index, loose=True)
        return bottom, top - bottom

    def spelt_out(found: re.Match[str]) -> str:
        (base, size), (bottom, height) = extent(found.start() - 1), extent(found.start())
        is_raised = height < 0.9 * size and bottom > base + 0.2 * size
        return ((" " if found[1] else "^") if is_raised else "") + found[0]

    return _AFTER_A_DIGIT.sub(spelt_out, page.get_text_range())


CONVERTERS: Mapping[str, Callable[[Path], str]] = {
    ".pdf": _pdf,
    ".docx": _docx,
    **dict.fromkeys((".html", ".htm", ".xhtml"), _html),
}
