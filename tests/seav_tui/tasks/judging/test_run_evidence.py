"""What a run says of its evidence: the files that it read, and searches that find nothing."""

from pathlib import Path

import pytest

from seav_tui import api
from seav_tui.tasks.judging.run import EvidenceWatch
from tests.documents import pdf
from tests.factories import add, record
from tests.seav_tui.explorer.driving import LARGE, explore
from tests.seav_tui.tasks.recipes import recipe, write_recipes

RUN = ("run", "--evaluators", "seav", "--evidence", "corpus:manuals")


def manuals(text):
    Path("manuals").mkdir()
    Path("manuals/notes.md").write_text(text)


def cannot_tell(seen):
    said = {"finding": "Unknown.", "confidence": "low", "relevance": "It helps.", "relevant": True}
    return (
        {**said, "support": "no_evidence", "cited": [], "knowledge": "unknown"}
        if seen.title == "Verification"
        else None
    )


def test_run_and_doctor_count_the_files_and_name_those_not_read(seav, loopback):
    manuals("Chop the onions for the soup.")
    Path("manuals/stock.pdf").write_bytes(pdf("Add the stock."))
    for number in range(12):
        Path(f"manuals/[b]photo{number:02}.png").write_bytes(b"\x89PNG")
    run, doctor = seav(*RUN, write_recipes(1)).stderr, seav("doctor", *RUN[-2:]).stdout
    assert "read 2 of 14 files" in run
    assert "read 2 of 14 files" in doctor
    assert "[b]photo09.png and 2 more" in run
    assert "[b]photo11.png" in doctor
    assert "The searches" not in run


@pytest.mark.parametrize(
    ("text", "seen"),
    [("Oil a hinge.", "of 32 searches found a passage"), ("Soup bowls chip.", "0 of 24 steps")],
)
def test_a_run_warns_once_after_its_first_samples(seav, loopback, text, seen):
    manuals(text)
    loopback.respond = cannot_tell
    said = seav(*RUN, write_recipes(12), "--option", "verify=each").stderr
    assert said.count("are finding nothing on the subject") == 1
    assert seen in said
    assert "Add documents" in said


def test_one_undecided_step_among_other_evaluators_searches_is_too_little_to_go_by():
    watch = EvidenceWatch("corpus", samples=30, searches=30, with_passages=30, steps=1)
    assert watch.warning(finished=False) is None
    assert "0 of 1 step" in watch.warning(finished=True)


def test_the_api_logs_it_even_for_one_sample(loopback, caplog):
    manuals("Oil a hinge.")
    Path("manuals/hinge.odt").write_text("x")
    api.judge_many([recipe(1)], evidence="corpus:manuals")
    assert "finding nothing" in caplog.text
    assert "hinge.odt" in caplog.text


def test_no_search_is_no_cause_for_a_warning(seav, loopback):
    loopback.respond = cannot_tell
    assert "The searches" not in seav(*RUN[:-1], "none", write_recipes(1)).stderr


async def test_the_explorer_still_shows_it_when_the_run_has_ended(store, loopback, monkeypatch):
    manuals("Oil a hinge.")
    monkeypatch.setenv("SEAV_EVIDENCE", "corpus:manuals")
    add(store, record())
    async with explore(store, LARGE) as user:
        await user.press("R", "tab")
        await user.type("seav")
        await user.ask("enter", "read 1 of 1 file")
        await user.ask("y", "Finished")
        assert "The searches (corpus)" in user.text
