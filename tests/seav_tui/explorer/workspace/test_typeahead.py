"""Keys that arrive in one burst do what they do when typed slowly."""

import sqlite3
from contextlib import closing

import pytest
from textual.events import Paste

from seav_tui.explorer.screens.export_dialog import ExportDialog
from seav_tui.explorer.workspace import typeahead
from tests.seav_tui.explorer.driving import PATIENCE, explore


@pytest.fixture
def patient(monkeypatch):
    """However busy the machine is, no query counts as slow."""
    monkeypatch.setattr(typeahead, "LONGEST_WAIT_SECONDS", PATIENCE)


def given(store):
    labels = store.labels.among(store.select())
    return [(key, label.grade or label.note) for key, label in labels if label.labeller == "tester"]


async def test_a_note_is_not_run_as_commands(kitchen):
    async with explore(kitchen) as user:
        for key in "Nquite + a":
            user.send(key)
        user.app.post_message(Paste(" mess"))
        await user.type(["enter"])
    assert given(kitchen) == [(1, "quite + a mess")]


@pytest.mark.usefixtures("patient")
@pytest.mark.parametrize("key", ["enter", "B", "R", "s"])
async def test_a_key_pressed_twice_opens_one_screen(kitchen, key):
    async with explore(kitchen) as user:
        await user.type([key, key])
        assert len(user.app.screen_stack) == 2


@pytest.mark.usefixtures("patient")
async def test_keys_after_a_filter_act_on_its_samples(kitchen):
    last = kitchen.select("is:issue")[-1]
    assert last != kitchen.select()[-1]
    async with explore(kitchen) as user:
        await user.type([*"/is:issue", "enter", *"G+e"])
        assert isinstance(user.app.screen, ExportDialog)
    assert given(kitchen) == [(last, "success")]


@pytest.mark.usefixtures("patient")
async def test_labels_given_just_before_quitting_are_kept(kitchen):
    async with explore(kitchen) as user:
        for key in "+j-q":
            user.send(key)
        await user.until(lambda: user.app.return_code is not None)
    assert given(kitchen) == [(1, "success"), (2, "no_success")]


async def test_a_locked_database_does_not_freeze_the_keys(kitchen):
    async with explore(kitchen) as user:
        with closing(sqlite3.connect(kitchen.path)) as other:
            other.execute("BEGIN IMMEDIATE")
            for key in "+j":
                user.send(key)
            await user.until(lambda: user.app.main.samples.current_key == 2)
            assert given(kitchen) == []
        await user.settle()
    assert given(kitchen) == [(1, "success")]
