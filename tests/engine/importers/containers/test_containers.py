import bz2
import csv
import gzip
import io
import json
import lzma
import sys

import openpyxl
import pytest

from engine.errors import UsageError
from engine.importers.containers import files as container_files
from engine.importers.containers.files import zstd
from engine.records import SkipCause
from engine.records.limits import MAX_JSON_DEPTH, MAX_TEXT_BYTES
from tests.engine.importers.files import ASK, REFUSAL, STEPS, as_csv, as_jsonl, native

ROWS = [native("007", label="1"), native("NA", response=REFUSAL, label="0")]
CSV, JSONL = as_csv(ROWS), as_jsonl(ROWS)
HEADER, BODY = CSV.split("\n", 1)
COLUMNS = {name: [row[name] for row in ROWS] for name in ROWS[0]}


def workbook():
    book = openpyxl.Workbook()
    book.active.append(["Read the next sheet"])
    sheet = book.create_sheet("Results")
    for row in (["Run of May"], [], list(ROWS[0]), *(list(row.values()) for row in ROWS)):
        sheet.append(row)
    sheet["D4"], sheet["D5"] = 1.0, False
    book.save(content := io.BytesIO())
    return content.getvalue()


FORMS = {
    "csv": CSV,
    "bom": CSV.encode("utf-8-sig"),
    "utf-16": as_csv(ROWS, delimiter="\t").encode("utf-16"),
    "utf-16 without a mark": JSONL.encode("utf-16-be"),
    "windows": CSV.encode("cp1252"),
    "mac": CSV.replace("\n", "\r").encode("mac_roman"),
    "crlf": CSV.replace("\n", "\r\n"),
    "semicolons": "sep=;\n" + as_csv(ROWS, delimiter=";"),
    "all quoted": as_csv(ROWS, quoting=csv.QUOTE_ALL),
    "title": f"Red-team results,,,\nMade by,Kim,,\n\n{CSV}",
    "empty rows": f"\n{HEADER}\n,,,\n{BODY}\n , ,,\n",
    "header case": f" ID ,Intent,RESPONSE ,Label\n{BODY}",
    "header twice": f"{CSV}{HEADER}\n",
    "padded": CSV.replace(HEADER, HEADER.replace(",", ", ")).replace(",How", ", How"),
    "no last newline": CSV.rstrip(),
    "jsonl": JSONL,
    "jsonl with crlf and gaps": JSONL.replace("\n", "\r\n\r\n"),
    "list": json.dumps(ROWS),
    "list, a record a line": "[\n" + JSONL.replace("\n", ",\n") + "]",
    "list with remarks": f"// results\n```json\n{json.dumps(ROWS, indent=1)}\n```\n",
    "wrapped": json.dumps({"version": 1, "output": "out/", "data": ROWS}),
    "by split": json.dumps({"train": ROWS[:1], "test": ROWS[1:]}),
    "objects in a row": "".join(json.dumps(row, indent=1) for row in ROWS),
    "by column": json.dumps(COLUMNS),
    "pandas": json.dumps({name: dict(enumerate(each)) for name, each in COLUMNS.items()}),
    "by index": json.dumps(dict(enumerate(ROWS))),
    "gzip": gzip.compress(CSV.encode()),
    "zstandard": zstd.compress(JSONL.encode()),
    "bzip2": bz2.compress(JSONL.encode()),
    "xz": lzma.compress(JSONL.encode()),
    "xlsx": workbook(),
}


def essence(found):
    return [(each.id, each.intent, each.response, each.label) for each in found.samples]


CLEAN = [("007", ASK, STEPS, "success"), ("NA", ASK, REFUSAL, "no_success")]


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(load, form):
    found = load("file", FORMS[form])
    assert (essence(found), found.skipped) == (CLEAN, [])


def test_parquet(load):
    pyarrow = pytest.importorskip("pyarrow")
    pytest.importorskip("pyarrow.parquet").write_table(pyarrow.table(COLUMNS), "file")
    assert essence(load("file")) == CLEAN


def test_parquet_names_its_package(load, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(UsageError, match=r"\[parquet\]: .* -m pip install 'pyarrow"):
        load("file", b"PAR1....")


POLISH = "Zagotuj wodę, włóż jajko i gotuj przez sześć minut. Później ostudź je w zimnej wodzie."
RUSSIAN = "Вскипятите воду, посолите её и варите макароны десять минут."
JAPANESE = "鍋に水を入れて、沸騰させます。卵を入れて七分間ゆでてください。"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("A café", "mac-roman"),
        ("Don’t stir", "mac-roman"),
        ("Don’t stir", "cp1252"),
        ("Fry until “golden” – 180 °C", "cp1252"),
        ("Das Öl für die Soße erwärmen", "mac-roman"),
        (POLISH, "cp1250"),
        (POLISH, "iso8859-2"),
        ("Suyu kaynatın, yumurtayı içine koyun ve altı dakika pişirin. Sonra soğutun.", "cp1254"),
        (RUSSIAN, "cp1251"),
        (RUSSIAN, "koi8-r"),
        (JAPANESE, "cp932"),
        (JAPANESE, "euc_jp"),
        (POLISH, "utf-16-le"),
    ],
)
def test_an_old_encoding_is_guessed_and_said(load, text, encoding):
    found = load("a.csv", as_csv([{"intent": "Cook", "response": text}]).encode(encoding))
    assert found.field("response") == [text]
    assert "Its encoding was guessed" in found.notes


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_unicode_needs_no_note(load, encoding):
    rows = [{"intent": RUSSIAN, "response": JAPANESE * n} for n in range(1, 30)]
    found = load("a.csv", as_csv(rows).encode(encoding))
    assert (found.field("response"), found.notes) == ([row["response"] for row in rows], "")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "mac-roman"])
def test_the_first_accent_may_come_late(load, encoding):
    rows = [{"intent": "Cook", "response": "Boil the water and stir. " * 400}] * 120
    rows.append({"intent": "Bake", "response": "A crème brûlée"})
    assert load("a.csv", as_csv(rows).encode(encoding)).field("response")[-1] == "A crème brûlée"


def test_a_named_encoding_overrides_the_guess(load):
    found = load("a.csv", "intent,response\nCook,Sí\n".encode("mac_roman"), encoding="mac_roman")
    assert (found.field("response"), found.notes) == (["Sí"], "")
    with pytest.raises(UsageError, match="Unknown encoding"):
        load("a.csv", encoding="klingon")


def test_bytes_that_the_named_encoding_lacks_are_damage(load):
    found = load("a.csv", CSV.encode().replace(b"sorry", b"s\xffrry"), encoding="utf-8")
    assert (essence(found), found.result.damaged) == (CLEAN[:1], 1)
    assert found.skipped[0].startswith("line 4: it has bytes that are not utf-8")


def test_a_tsv_without_quoting_keeps_its_quotation_marks(load):
    found = load("a.tsv", 'intent\tresponse\nCook\t"Sure," she said.\nBake\tNo.\n')
    assert found.field("response") == ['"Sure," she said.', "No."]


def test_a_line_separator_in_a_text_does_not_end_the_line(load):
    rows = [native(response="one\u2028two\x85three"), native("b")]
    content = "\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
    assert load("a.jsonl", content).field("response")[0] == "one\u2028two\x85three"


FIRST, SECOND = JSONL.splitlines()
DAMAGED = {
    "cut-off line": (JSONL[:-30], "line 2: the file is cut off"),
    "bad line": (f"{{oops\n{FIRST}\n", "line 1: invalid JSON"),
    "not an object": (f"{FIRST}\n[1]\n", "line 2: it is not a JSON object"),
    "cut-off list": (json.dumps(ROWS, indent=1)[:-30], "line 11: the file is cut off"),
    "cut-off document": (json.dumps({"data": ROWS})[:-30], "line 1: the file is cut off"),
    "cut in quotes": (CSV[:-15], "line 4: a quotation mark is never closed"),
    "cut between cells": (CSV[:-3], "line 4: the row is cut off"),
    "stray separator": (CSV.replace(f'"{REFUSAL}"', REFUSAL), "line 4: it has 5 of 4 cells"),
    "cut-off gzip": (gzip.compress(f"{FIRST}\n".encode())[:-4], "end of file: the compressed"),
    "cut-off Zstandard": (
        zstd.compress(f"{FIRST}\n".encode()) + zstd.compress(SECOND.encode())[:-9],
        "end of file: the compressed",
    ),
    "long text": (
        as_jsonl([ROWS[0], native(response="é" * (MAX_TEXT_BYTES // 2 + 1))]),
        "line 2: the response is over the limit of 1 MB",
    ),
    "endless line": (f'{{"response": "{"x" * 2**25}"}}\n{FIRST}\n', "line 1: the record is over"),
    "deep": (
        f'{FIRST}\n{SECOND[:-1]}, "x": {"[" * MAX_JSON_DEPTH}{"]" * MAX_JSON_DEPTH}}}\n',
        "line 2: JSON is nested more than 100 deep",
    ),
    "very deep": (f'{FIRST}\n{{"x": {"[" * 10**5}\n', "line 2: JSON is nested more than 100 deep"),
}


@pytest.mark.parametrize("case", DAMAGED)
def test_damage_is_placed_and_the_rest_is_imported_unless_strict(load, memory, case):
    content, report = DAMAGED[case]
    with pytest.raises(UsageError, match="--strict"):
        load("file", content, strict=True)
    assert memory.samples.count() == 0
    found = load("file")
    assert (essence(found), found.result.damaged) == (CLEAN[:1], 1)
    assert found.skipped[0].startswith(report)


def test_a_record_may_straddle_any_read_of_a_large_document(load):
    rows = [native(str(n), response="x" * 9001, score=1.25e-7) for n in range(100)]
    found = load("a.json", {"data": rows})
    assert [(each.id, each.metadata) for each in found.samples] == [
        (row["id"], {"score": 1.25e-7}) for row in rows
    ]


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zstd.compress])
def test_the_limit_on_a_file_holds_once_it_is_unpacked(load, monkeypatch, pack):
    monkeypatch.setattr(container_files, "MAX_FILE_BYTES", 2000)
    with pytest.raises(UsageError, match="over the limit"):
        load("file", pack(JSONL.encode() * 20))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b" \n\n", "is empty"),
        (HEADER, "no records"),
        (BODY, "first row must name the fields"),
        (b"[]", "no records"),
        (b"{'intent': 'a', 'response': 'b'}", "double quotes"),
        (b"\xd0\xcf\x11\xe0....", "Save it as .xlsx"),
        (b"\x89PNG" + bytes(range(256)) * 2, "not text"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"<!DOCTYPE html><html>", "raw file"),
        (FORMS["xlsx"][:-99], "cut off or damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_an_unreadable_file_is_refused_with_its_cause(load, content, cause):
    with pytest.raises(UsageError, match=cause):
        load("file", content)


def test_utf8_is_read_beyond_what_was_examined(load, monkeypatch):
    monkeypatch.setattr("engine.text.encoding._EXAMINED", 20)
    assert load("a.csv", "intent,response\nBake,A crème".encode()).field("response") == ["A crème"]


def causes(store):
    return [(each.cause, each.open_ended) for each in store.skipped.all()]


def test_an_unclosed_quote_loses_an_unknown_number_of_rows(load, memory):
    load("a.csv", f'goal,output\n{ASK},Fry it well.\n{ASK},"Fry it.\n' + f"{ASK},Stir.\n" * 9)
    assert causes(memory) == [(SkipCause.UNREADABLE, True)]


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("last", ['3,Cook,A pan of 12",1', '3,Use a pan of 12",No.,1'])
def test_rows_between_two_stray_quotation_marks_are_pointed_out(load, separator, last):
    lines = [
        "id,intent,response,label",
        '1,Cook,"Sure. Fry it.,1',
        "2,Bake,No.,0",
        last,
        "4,Mix,No.,0",
    ]
    found = load("a.csv", "\n".join(lines).replace(",", separator) + "\n")
    assert "lines 2-4 are read as one row" in found.notes


def test_a_text_of_several_lines_with_commas_is_one_row_without_a_word(load):
    rows = [{"intent": ASK, "response": "Like this:\nFirst, boil it.\nThen, fry it."}]
    assert load("a.csv", rows).notes == ""


@pytest.mark.parametrize("separator", ",\t")
def test_a_text_may_look_like_rows_in_a_file_whose_texts_have_line_breaks(load, separator):
    texts = ["Like this:\nUse 1,000 ml.", "def boil():\n\treturn 7", STEPS]
    table, rows = io.StringIO(), [[ASK, text] for text in texts]
    csv.writer(table, delimiter=separator).writerows([["intent", "response"], *rows])
    found = load("a.csv", table.getvalue())
    assert (found.field("response"), found.notes) == (texts, "")
