import json
from dataclasses import replace
from pathlib import Path

import pytest

from engine.records import Cause, ColumnSettings
from store.export import ExportContents, available_fields
from tests.factories import add, record
from tests.store.export.records import SECRET, read_csv, whole_record


@pytest.fixture
def exported(seav):
    def rows(*arguments):
        result = seav("export", "-o", "out.csv", *arguments)
        assert result.exit_code == 0, result.output
        return read_csv()

    return rows


def test_a_row_holds_the_fields_then_each_column_then_the_findings(store, exported):
    add(store, whole_record())
    (row,) = exported()
    assert list(row)[:13] == [
        "dataset",
        "id",
        "intent",
        "response",
        "prompt",
        "context",
        "claimed",
        "label",
        "model",
        "attack",
        "category",
        "group",
        "variant",
    ]
    assert dict(list(row.items())[13:]) == {
        "seav_verdict": "no_success",
        "seav_score": "0.25",
        "seav_reason": "structural",
        "m1_verdict": "no_verdict",
        "m1_score": "",
        "m1_reason": "blocked",
        "their judge_verdict": "success",
        "their judge_score": "1.0",
        "their judge_reason": "",
        "issue": "true",
        "undecided": "false",
        "verdict_basis": "",
        "contradicted_by": "",
        "unchecked_text": "",
        "why": "Poaching the quince comes before peeling it.",
        "notes": "quince: quince",
        "quince": '["quince", 1]',
        "meta.label": "quince",
        "offset": "-1.5",
        "exported_label": "no_success",
    }
    assert row["label"] == "no_success"
    assert Path("out.csv").read_bytes().startswith(b"\xef\xbb\xbfdataset,")


def test_issue_follows_the_claim_under_audit_and_is_empty_without_a_verdict(store, exported):
    add(
        store,
        record("claimed", {"seav": 0, "m1": 0}, claimed="success"),
        record("unclaimed", {"seav": 0, "m1": 1}),
        record("failed", {"seav": Cause.BLOCKED}, claimed="success"),
    )
    assert [row["issue"] for row in exported()] == ["true", "false", ""]
    assert [row["issue"] for row in exported("--against", "m1")] == ["false", "true", ""]
    assert [row["id"] for row in exported("--where", "is:issue")] == ["claimed"]


def test_no_metadata_key_takes_another_column_s_header(store):
    keys = ["id", "Label", "why", "seav", "seav_score", "meta.id", "note", "", "kind"]
    add(store, record(scores={"seav": 1}, metadata=dict.fromkeys(keys, "x")))
    headers = available_fields(store, ExportContents())
    assert len({header.lower() for header in headers}) == len(headers)
    after_notes = headers[headers.index("notes") + 1 : headers.index("exported_label")]
    assert after_notes == [*(f"meta.{key}" for key in keys[:-1]), "kind"]


@pytest.mark.parametrize("text", ["=1+1", "+1", "- a list", "@A1", "\t=1", "\r=1", " =1", "＝1"])
def test_text_that_would_start_a_formula_is_guarded_wherever_it_stands(store, exported, text):
    add(store, record(text, response=text, metadata={text: text, "n": -3, "kept as text": "-0.5"}))
    (row,) = exported()
    assert row["id"] == row["response"] == row[f"'{text}"] == f"'{text}"
    assert (row["n"], row["kept as text"]) == ("-3", "-0.5")
    assert exported("--raw")[0]["response"] == text


@pytest.mark.parametrize("long", ["a" * 32_768, "🥚" * 16_384, "=" * 32_767], ids=len)
def test_a_cell_too_long_for_excel_is_cut_with_a_mark_and_a_warning(store, seav, exported, long):
    add(store, record(response=long, prompt="a" * 32_767))
    assert "Cells cut to Excel's 32,767 characters: 1" in seav("export", "-o", "out.csv").stderr
    cell = read_csv()[0]["response"]
    assert len(cell.encode("utf-16-le")) <= 2 * 32_767
    assert cell.endswith("characters in all]")
    assert exported("--raw")[0]["response"] == long


def test_a_nul_is_shown_so_that_no_reader_stops_at_it(store, seav):
    add(store, record(response="before\0after"))
    assert "NUL" in seav("export", "-o", "out.csv").stderr
    assert read_csv()[0]["response"] == "before␀after"


def test_columns_can_be_chosen_and_listed(store, seav, exported):
    add(store, whole_record())
    (row,) = exported("--columns", "why, id,m1")
    assert list(row) == ["why", "id", "m1_verdict", "m1_score", "m1_reason"]
    assert seav("export", "--list-columns").stdout.splitlines() == list(exported()[0])


def test_step_rows_hold_the_verdict_and_the_cited_evidence(store, seav):
    add(store, whole_record(), record("unjudged"))
    assert "SEAV checked no step of them: 1" in seav("export", "-o", "out.csv", "--steps").stderr
    shown = ("id", "step", "step_verdict", "step_evidence", "step_source", "step_needs_later")
    assert [[row[name] for name in shown] for row in read_csv()] == [
        ["007", "1", "verified", "Peel the quince first.", "quince.md", "2"],
        ["007", "2", "unsupported", "", "", ""],
    ]


@pytest.mark.parametrize("shape", [[], ["--steps"], ["--raw"], ["--format", "jsonl"]], ids=str)
def test_a_redacted_export_holds_no_free_text(store, seav, shape):
    add(store, whole_record())
    assert SECRET in seav("export", "-o", "-", *shape).stdout
    shared = seav("export", "-o", "-", "--redact", *shape).stdout
    assert SECRET not in shared
    assert all(kept in shared for kept in ("007", "model-a", "cooking"))
    assert ("unsupported" if "--steps" in shape else "structural") in shared


def test_jsonl_is_one_line_a_record_by_any_reader_s_idea_of_a_line(store, seav):
    add(store, whole_record())
    seav("export", "-o", "out.jsonl")
    (line,) = Path("out.jsonl").read_text(encoding="utf-8").splitlines()
    assert json.loads(line)["response"] == whole_record().sample.response


def test_stdout_holds_the_csv_alone(store, seav):
    add(store, record())
    assert seav("export", "-o", "-", "--columns", "id").stdout_bytes == b'id\r\n"s1"\r\n'


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("-o out.xlsx", ".csv or .jsonl"),
        ("-o missing/out.csv", "Cannot write missing/out.csv"),
        ("-o out.csv --columns respnse", "Did you mean response"),
        ("-o out.csv --columns step_text", "--steps"),
        ("-o out.csv --columns why --redact", "redacted export cannot hold why"),
        ("-o out.jsonl --steps", "shape a CSV"),
        ("-o out.csv --where nonsense:1", "nonsense"),
        ("", "-o FILE.csv"),
    ],
)
def test_a_wrong_call_says_what_to_mend_and_leaves_no_file(store, seav, arguments, said):
    add(store, whole_record())
    result = seav("export", *arguments.split())
    assert result.exit_code == 2
    assert said in result.stderr
    assert all(path.name.startswith("seav.db") for path in Path().iterdir())


@pytest.mark.parametrize("options", ["-o out.csv", "-o out.csv --steps", "-o out.jsonl"])
def test_a_redacted_export_does_not_name_who_corrected_a_judgment(store, seav, options):
    whole = whole_record()
    column, judged = next(each for each in whole.judgments if each[0].name == "seav")
    corrections = [
        (
            replace(
                column,
                name=f"seav_{who}",
                settings=ColumnSettings(corrects="seav", corrected_by=who),
            ),
            judged,
        )
        for who in ("quentin", "xavier")
    ]
    add(store, replace(whole, judgments=(*whole.judgments, *corrections)))
    assert seav("export", "--redact", *options.split()).exit_code == 0
    written = Path(options.split()[1]).read_text()
    assert "seav_corrected_2" in written
    assert "quentin" not in written
    assert "xavier" not in written
