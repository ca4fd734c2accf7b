from pathlib import Path

from tests.engine.importers.files import native, write
from tests.processes import run_seav

TERMINATED_BEFORE_RENAMING = "import os, signal; os.fsync = lambda _: signal.raise_signal(15)"


def test_a_terminated_export_leaves_no_draft(seav):
    seav("import", write("soup.jsonl", [native()]))
    ended = run_seav("export", "-o", "out.csv", prelude=TERMINATED_BEFORE_RENAMING)
    assert (ended.returncode, ended.stderr.strip()) == (3, "Interrupted.")
    assert {path.suffix for path in Path().iterdir()}.isdisjoint({".part", ".csv"})


def test_an_unknown_home_folder_is_an_ordinary_missing_path(seav):
    seav("import", write("soup.jsonl", [native()]))
    export = seav("export", "-o", "~nobody-here/a.csv")
    run = seav("run", "--judge", "local", "--evidence", "corpus:~nobody-here", "--dry-run")
    for result in (export, run):
        assert result.exit_code == 2
        assert "~nobody-here" in result.stderr
