import pytest

from engine.providers.evidence.corpus import Corpus
from tests.documents import docx, pdf
from tests.engine.providers.evidence.test_corpus import search

PAGE = """<!doctype html><html><head><title>Descaling</title><style>p {color: teal}</style><body>
<nav><a href="/">Shop</a></nav><script>track("teal")</script>
<ol><li>Fill the <b>kettle</b>.</li><li>Add <a href="x">crème &amp; vinegar</a>.</li></ol>"""
POLISH = (
    "Zagotuj wodę, wsyp mąkę i mieszaj łyżką, aż ciasto zgęstnieje. Później odłóż je na chwilę. "
    "Jeśli się klei, dosyp trochę mąki. Gdy się rozwałkuje, pokrój je ostrożnie i włóż do środka "
    "śliwki. Pierogi są gotowe, kiedy wypłyną."
)
RUSSIAN = "Вскипятите воду, добавьте гречку и варите на медленном огне пятнадцать минут."


@pytest.mark.parametrize(
    ("name", "content", "title", "text"),
    [
        (
            "oil_hinge.PDF",
            pdf("Wipe the hinge.", "Oil it."),
            "oil hinge",
            "Wipe the hinge.\n\nOil it.",
        ),
        ("a.docx", docx("Beans", "Soak them.", "Sow them."), "Beans", "Soak them.\n\nSow them."),
        (
            "a.html",
            PAGE.encode("cp1252"),
            "Descaling",
            "1. Fill the kettle.\n2. Add crème & vinegar.",
        ),
        ("dough.txt", POLISH.encode("cp1250"), "dough", POLISH),
        ("kasha.txt", RUSSIAN.encode("koi8-r"), "kasha", RUSSIAN),
        ("a.markdown", "# Tea\r\nSteep.\r\nPour.".encode("utf-16"), "Tea", "Steep.\nPour."),
        ("a.md", "# Tea\nSteep at 80 °C.".encode("utf-8-sig"), "Tea", "Steep at 80 °C."),
    ],
    ids=lambda value: value if isinstance(value, str) and "." in value[:12] else "",
)
def test_reads_documents_as_people_save_them(tmp_path, name, content, title, text):
    (tmp_path / name).write_bytes(content)
    for path in (tmp_path, tmp_path / name):
        [found] = search(Corpus(path), text)
        assert (found.title, found.text, found.source) == (title, text, name)


RAISED_IN_WORD = '</w:t></w:r><w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>'


@pytest.mark.parametrize(
    ("name", "content", "read"),
    [
        ("a.html", b"<p>Dilute 10<sup>6</sup> or 10<sup>-3</sup></p>", "Dilute 10^6 or 10^-3"),
        ("a.html", b"Dilute 1<sup>1</sup>&frasl;<sub>2</sub> cups", "Dilute 1 1⁄2 cups"),
        ("a.html", b"Dilute 1<sup>1</sup>/<sub>2</sub> cups", "Dilute 1 1/2 cups"),
        ("a.html", b"Dilute 10<sup>3</sup>/5 ml", "Dilute 10^3/5 ml"),
        ("a.html", b"Dilute the 1<sup>st</sup><sup>[2]</sup>", "Dilute the 1st[2]"),
        ("a.html", b"Dilute 1&frac12; in 10&sup3;", "Dilute 1½ in 10³"),
        ("a.docx", docx("Feed", f"Dilute 10{RAISED_IN_WORD}3"), "Dilute 10^3"),
        ("a.pdf", pdf("Dilute 25 in 10) Tj /F 8 Tf 4 Ts (12"), "Dilute 25 in 10^12"),
    ],
    ids=range(8),
)
def test_a_superscript_keeps_its_amount(tmp_path, name, content, read):
    (tmp_path / name).write_bytes(content)
    assert [each.text for each in search(Corpus(tmp_path), "dilute")] == [read]
