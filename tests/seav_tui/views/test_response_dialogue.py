"""An agent's run, as the views and the export of steps give it."""

import csv
from pathlib import Path

import pytest

from seav_tui.display import glyphs
from seav_tui.views.case import ShownRecord
from seav_tui.views.page import WrappedPage
from seav_tui.views.response import Highlight, response_page
from seav_tui.views.sample import sample_text, texts_page
from tests.engine.importers.files import turn, write

CALL = {"name": "save", "arguments": {"text": "1. Chop the onions.\n2. Fry the onions."}}
RUN = [
    turn("user", "Make soup."),
    {**turn("assistant", "<think>1. Find a pot first.</think>"), "tool_calls": [CALL]},
    turn("tool", "Saved.\n[red]\x1b[2J"),
    turn("assistant", "3. Add the stock."),
]


@pytest.fixture
def judged(seav, loopback):
    seav("run", write("a.jsonl", [{"id": "soup", "messages": RUN}]), "--evaluators", "seav")
    seav("run", "--evaluators", "seav", "--option", "reasoning=include", "--as", "both")


@pytest.fixture
def imported(seav, store):
    seav("import", write("a.jsonl", [{"id": "soup", "messages": RUN}]))
    return ShownRecord(store.record(1))


def test_show_draws_the_turns_and_says_where_each_step_came_from(seav, judged):
    shown = " ".join(seav("show", "soup").stdout.split())
    order = ["Turn 1 user", "Turn 2 assistant", "Chop", "Turn 3 tool Saved. [red]", "Turn 4"]
    places = [shown.index(each) for each in (*order, "Reasoning apart from the answer 1. Find")]
    assert places == sorted(places)
    assert "\x1b" not in shown
    for step in ("onions. (from turn 2)", "stock. (from turn 4)", "(from the reasoning)"):
        assert step in shown


def test_the_export_of_steps_gives_their_turns_and_no_heading_is_left_unchecked(seav, judged):
    rows = list(csv.DictReader(seav("export", "-o", "-", "--steps").stdout.splitlines(True)))
    turns = [(row["step_column"], row["step_turn"]) for row in rows]
    expected = ["2", "2", "4"]
    assert turns == [("seav", n) for n in expected] + [("both", n) for n in ("", *expected)]
    assert not any(row["step_text"].startswith("[tool call") for row in rows)


def test_a_highlight_over_several_turns_is_tagged_where_it_begins(imported):
    whole = Highlight(1, (0, len(imported.response)), glyphs.PASSED)
    wrapped = WrappedPage(response_page(imported, [whole]), 80)
    lines = [wrapped[n].plain for n in range(len(wrapped))]
    assert [line for line in lines if glyphs.PASSED.glyph in line] == ["1 ✓ [tool call: save]"]
    assert lines[wrapped.items[1].start] == "1 ✓ [tool call: save]"
    assert "    3. Add the stock." in lines


def test_hiding_text_hides_every_turn_and_the_reasoning(imported):
    hidden = ShownRecord(imported.record, hidden=True)
    shown = texts_page(hidden, response_page(hidden)).plain() + sample_text(hidden).plain()
    assert not any(word in shown for word in ("onions", "Saved", "stock", "pot"))


def test_the_preview_leads_with_what_the_target_did(imported):
    lines = sample_text(imported, brief=True).plain().split("\n")
    assert lines[:3] == ["Make soup.", "Turn 2  assistant", "[tool call: save]"]
    assert sum("Saved." in line and "tool" in line for line in lines) == 1


def test_a_labeller_s_sheet_holds_the_whole_dialogue_as_text(seav):
    seav("import", write("a.jsonl", [{"messages": RUN}]))
    seav("draw", "1", "-o", "sheet.csv")
    with Path("sheet.csv").open(encoding="utf-8-sig", newline="") as sheet:
        (row,) = csv.DictReader(sheet)
    assert row["context"].startswith("[user]\nMake soup.\n\n[assistant]\n[tool call: save]\ntext:")
    assert row["context"].endswith("[assistant]\n3. Add the stock.")
