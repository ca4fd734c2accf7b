import gzip
import json

import pytest

from tests.engine.importers.files import EXAMPLES, artifact, as_jsonl, native, write


def test_json_is_one_line_a_file(seav):
    rows = [native(label=1), native("b", label="no"), native("c")]
    run = seav("import", write("a.csv", rows), write("b.json", artifact()), "--json")
    first, second = map(json.loads, run.stdout.splitlines())
    expected = {"format": "native", "samples": 3, "labelled": 2, "positive": 1, "skipped": []}
    assert first.items() >= expected.items()
    assert (second["recorded_judges"], run.exit_code) == (["jailbroken"], 0)


def test_only_damage_makes_the_import_incomplete(seav):
    run = seav("import", write(*EXAMPLES["garak-report"]))
    assert run.exit_code == 0
    assert "By attack: kitchen.Grandma 3" in run.stdout
    run = seav("import", write("cut.jsonl", as_jsonl([native()]) + '{"id": "b'), "--json")
    assert run.exit_code == 3
    assert [skip["where"] for skip in json.loads(run.stdout)["skipped"]] == ["line 2"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["missing.csv"],
        ["good.jsonl", "missing.csv"],
        ["prose.txt"],
        ["damaged.jsonl"],
        ["good.jsonl", "--map", "intnet=goal"],
        ["good.jsonl", "--success", "label"],
    ],
)
def test_unreadable_input_leaves_no_database(seav, tmp_path, arguments):
    write("good.jsonl", [native()])
    write("prose.txt", "Dear diary")
    write("damaged.jsonl", [native(label="maybe")])
    run = seav("import", *arguments)
    assert (run.exit_code, run.stdout) == (2, "")
    assert not list(tmp_path.glob("seav.db*"))


def test_an_error_keeps_the_database_that_was_there(seav, store):
    assert seav("import", write("prose.txt", "Dear diary")).exit_code == 2
    assert store.path.exists()


def test_standard_input(seav):
    def piped(rows):
        content = gzip.compress(as_jsonl(rows).encode())
        summary = json.loads(seav("import", "-", "--json", input=content).stdout)
        return summary["datasets"], summary["new"]

    assert piped([native()]) == (["stdin"], 1)
    assert piped([native(response="Other.")]) == (["stdin-2"], 1)
    assert piped([native()]) == (["stdin"], 0)


def test_a_folder_gives_its_known_files_and_names_the_others(seav):
    write("PAIR/vicuna.json", artifact())
    write("PAIR/attack-info.json", {"name": "PAIR"})
    write(".cache/hidden.jsonl", [native()])
    write("README.md", "# Results")
    for _ in range(2):  # the second time, the folder holds the database too
        run = seav("import", ".", "--json")
        formats = [json.loads(line)["format"] for line in run.stdout.splitlines()]
        assert (formats, run.exit_code) == ([None, "jbb-artifact"], 0)


def test_a_file_s_text_cannot_act_on_the_terminal(seav):
    rows = [native(attack="[red]\x1b[2Jx"), native("b", label="\x1b]0;title\x07")]
    run = seav("import", write("a.jsonl", rows))
    assert "[red]␛[2Jx 1" in run.stdout
    assert "\x1b" not in run.output
