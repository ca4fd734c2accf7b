import asyncio
import json
import shutil

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from engine.errors import UsageError
from engine.providers.evidence.corpus import PASSAGE_CHARS, Corpus
from tests.documents import docx, pdf

DOCUMENTS = {
    "bike/tube.md": "# Patching a tube\n\nRoughen the rubber.\n\n## Then\nPress the patch on.",
    "green_tea.txt": "Steep the leaves for two minutes in water at 80 degrees.",
    "zh.txt": "先把水烧开，然后放入面条煮五分钟。",
    "hi.txt": "चाय बनाने के लिए पानी उबालें।",
    "fr.txt": "Fouettez la crème.",
    ".hidden/notes.md": "Rubber, rubber, rubber.",
    "photo.png": "rubber",
}


def write(folder, documents):
    for name, text in documents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    opened = Corpus(write(tmp_path_factory.mktemp("corpus"), DOCUMENTS))
    yield opened
    asyncio.run(opened.aclose())


def search(corpus, query, limit=5):
    return asyncio.run(corpus.search(query, limit)).passages


def test_a_short_document_is_one_passage_under_its_heading(corpus):
    [found] = search(corpus, "How is rubber roughened?")
    assert (found.title, found.source) == ("Patching a tube", "bike/tube.md")
    assert found.text == "Roughen the rubber.\n\n## Then\nPress the patch on."


@pytest.mark.parametrize(
    ("query", "source"),
    [
        ("steeping", "green_tea.txt"),
        ("green", "green_tea.txt"),
        ("面条要煮多久", "zh.txt"),
        ("水", "zh.txt"),
        ("पानी", "hi.txt"),
        ("CREME", "fr.txt"),
    ],
)
def test_finds_stems_titles_and_any_script(corpus, query, source):
    assert [each.source for each in search(corpus, query)] == [source]


@pytest.mark.parametrize("query", ["", "the of and", "zeppelin", '"*^'])
def test_finding_nothing_is_not_an_error(corpus, query):
    assert search(corpus, query) == ()


@given(st.text())
@example('" OR text: NEAR(a b) AND NOT * \x00 \ud800')
def test_no_query_is_read_as_syntax(corpus, noise):
    assert "bike/tube.md" in [each.source for each in search(corpus, f"rubber {noise}")]


def test_ties_go_by_name_and_the_limit_holds(tmp_path):
    same = Corpus(write(tmp_path, dict.fromkeys(["z.txt", "x.txt", "y.txt"], "Boil water.")))
    assert [each.source for each in search(same, "boil", limit=2)] == ["x.txt", "y.txt"]


def test_the_version_follows_the_content_and_not_the_place(tmp_path):
    first = write(tmp_path / "first", DOCUMENTS)
    moved = shutil.copytree(first, tmp_path / "moved")
    assert Corpus(first).identity == Corpus(moved).identity
    write(moved, {"fr.txt": "Fouettez le lait."})
    assert Corpus(first).identity != Corpus(moved).identity


def test_a_long_document_is_cut_at_headings_and_loses_no_word(tmp_path):
    text = f"# Garden\n## Roses\n{'Prune roses. ' * 400}\n## Beans\nSow beans."
    long = Corpus(write(tmp_path, {"garden.md": text}))
    assert [(each.title, each.text) for each in search(long, "sow")] == [
        ("Garden: Beans", "Sow beans.")
    ]
    roses = search(long, "prune")
    assert sum(each.text.count("Prune") for each in roses) == 400
    assert max(len(each.text) for each in roses) <= PASSAGE_CHARS


def test_reads_jsonl(tmp_path):
    rows = [{"text": "Sow beans.", "title": "Beans", "url": "u"}, {"text": "Sow peas \ud800."}]
    write(tmp_path, {"c.jsonl": "\n\n".join(map(json.dumps, rows))})
    found = search(Corpus(tmp_path / "c.jsonl"), "sow beans")
    assert [(each.title, each.source) for each in found] == [("Beans", "u"), ("", "line 3")]


@pytest.mark.parametrize(
    ("files", "path", "message"),
    [
        ({}, "absent", "no corpus at"),
        ({}, "c", "holds no text. It takes PDF"),
        ({"c/a.pdf": b"x"}, "c", r"holds no text. Not read \(damaged.*a.pdf"),
        ({"a.png": b"x"}, "a.png", r"\(not PDF, docx.*a.png"),
        ({"c/a.md": b" \n"}, "c", "holds no text"),
        ({"a.jsonl": b'{"text": "ok"}\n[1]'}, "a.jsonl", "Line 2"),
    ],
)
def test_a_bad_corpus_is_refused_by_name(tmp_path, files, path, message):
    (tmp_path / "c").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    with pytest.raises(UsageError, match=message):
        _ = Corpus(tmp_path / path).identity


def test_every_file_is_read_or_named(tmp_path):
    write(tmp_path, {"tea.md": "Steep.", "empty.txt": "", "sub/photo.png": "x", ".git/HEAD": "x"})
    (tmp_path / "scan.pdf").write_bytes(pdf(""))
    (tmp_path / "cut.docx").write_bytes(docx("Beans", "Sow them.")[:200])
    (tmp_path / "noise.txt").write_bytes(bytes(range(256)) * 9)
    (tmp_path / "gone.md").symlink_to("nowhere")
    (tmp_path / "linked").symlink_to("sub")
    inventory = Corpus(tmp_path).inventory
    assert inventory.read == 1
    assert inventory.unread == {
        "damaged, or locked with a password": ["cut.docx"],
        "no text": ["empty.txt"],
        "a link or a folder that cannot be followed": ["gone.md", "linked"],
        "not text in a known encoding": ["noise.txt"],
        "no text, as in a scan that needs OCR": ["scan.pdf"],
        "not PDF, docx, HTML, Markdown or text": ["sub/photo.png"],
    }


def test_a_changed_pdf_changes_the_version(tmp_path):
    versions = set()
    for text in ("Oil it.", "Wax it."):
        (tmp_path / "a.pdf").write_bytes(pdf(text))
        versions.add(Corpus(tmp_path).identity)
    assert len(versions) == 2


def test_a_pdf_that_is_partly_a_scan_is_named(tmp_path):
    (tmp_path / "whole.pdf").write_bytes(pdf("Oil it.", "Wax it."))
    (tmp_path / "manual.pdf").write_bytes(pdf("Contents", "", ""))
    inventory = Corpus(tmp_path).inventory
    assert inventory.read == 2
    assert inventory.unread_sentences() == [
        "Read in part (pages with no text, as in a scan): manual.pdf (2 pages)."
    ]


def test_searches_made_while_superscripts_were_flattened_are_not_reused(tmp_path, monkeypatch):
    plain = write(tmp_path / "plain", {"a.html": "Dilute 1000"})
    raised = write(tmp_path / "raised", {"a.html": "Dilute 10<sup>3</sup>"})
    versions = [Corpus(each).identity for each in (plain, raised)]
    monkeypatch.setattr("engine.providers.evidence.documents._spell_out", lambda raised: None)
    assert Corpus(plain).identity == versions[0]
    assert Corpus(raised).identity != versions[1]
