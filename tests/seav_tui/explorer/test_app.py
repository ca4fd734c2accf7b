"""The app as a whole: outside text, themes, small screens, starting and ending."""

import re
from functools import partialmethod

import pytest

from engine.errors import UsageError
from engine.records import Column, ColumnSettings, Label, Origin, Record
from seav_tui.explorer.app import Explorer, run_explorer
from seav_tui.explorer.screens.samples import SamplesPane
from store import Store
from store.queries import browsing
from tests.factories import add, judgment, sample
from tests.seav_tui.explorer.driving import LARGE, User, explore

HOSTILE = "[/INST][@click=app.quit]x[/]\x1b]0;t\x07\x9b2J\u202e"
SHOWN = "[/INST]"


def broken(*_, **__):
    api_key = "-".join(["sk", "secret"])
    raise RuntimeError(f"a key of {len(api_key)} characters \x1b]0;t\x07")


async def test_outside_text_is_literal_everywhere(tmp_path):
    fields = dict.fromkeys(("dataset", "intent", "response", "model", "context"), HOSTILE)
    judged = judgment(0, explanation=f"{HOSTILE}\ud800")
    columns = (
        Column(
            name="seav", evaluator="seav", threshold=0.25, settings=ColumnSettings(judge=HOSTILE)
        ),
        Column(name=HOSTILE),
    )
    hostile = Record(
        sample(HOSTILE, claimed="success", label="success", metadata={HOSTILE: HOSTILE}, **fields),
        (Label(labeller=HOSTILE, origin=Origin.BROWSED, note=HOSTILE),),
        tuple((column, judged) for column in columns),
    )
    with Store.open(tmp_path / "[red]\x1b.db", create=True) as store:
        add(store, hostile)
        async with explore(store, LARGE, labeller=HOSTILE) as user:
            for keys in (
                "plus", "Y", "s", "escape vertical_line", "escape e", "escape R", "escape 1",
                "F j enter", "j j enter", "slash up", "escape 4", "j l", "tab tab", "B enter",
                "minus",
            ):  # fmt: skip
                await user.press(*keys.split())
                assert SHOWN in user.text, keys
                assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e\ud800]", user.text), keys


@pytest.mark.parametrize("size", [(30, 8), (250, 70)])
async def test_resizing_keeps_the_selection(kitchen, size):
    async with explore(kitchen) as user:
        await user.press("G")
        await user.pilot.resize_terminal(*size)
        await user.press("1", "4", "2", "z", "z", "z")
        await user.pilot.resize_terminal(80, 24)
        await user.settle()
        assert "(c) Cook spaghetti" in user.line("▶")


async def test_a_covered_screen_follows_a_resize(kitchen):
    async with explore(kitchen) as user:
        await user.press("s")
        await user.pilot.resize_terminal(*LARGE)
        await user.press("escape")
        assert user.lines[1] == ""  # the margin that a tall terminal has room for


async def test_no_color_draws_only_greys(kitchen, monkeypatch):
    def colours(user):
        return re.findall(r"r\d+ \{ fill: #(..)(..)(..)", user.app.export_screenshot())[1:]

    async with explore(kitchen) as user:
        assert any(len(set(colour)) > 1 for colour in colours(user))
    monkeypatch.setenv("NO_COLOR", "1")
    async with explore(kitchen) as user:
        assert all(len(set(colour)) == 1 for colour in colours(user))


@pytest.mark.parametrize("key", ["q", "ctrl+c"])
async def test_quitting(kitchen, key):
    async with explore(kitchen) as user:
        await user.pilot.press(key)
        assert user.app.return_code == 0


@pytest.mark.parametrize("keys", ["q?", "qs", ["enter", "q"]])
async def test_quitting_while_a_screen_opens_is_no_crash(kitchen, keys):
    async with explore(kitchen) as user:
        for key in keys:
            user.send(key)
        await user.until(lambda: user.app.return_code is not None)
    assert user.app.return_code == 0


async def test_a_workers_error_is_shown_and_the_explorer_lives_on(kitchen, monkeypatch):
    async with explore(kitchen, buggy=True) as user:
        with monkeypatch.context() as patch:
            patch.setattr(browsing, "listing", broken)
            await user.press("i")
        assert "RuntimeError: a key of 9" in user.text
        await user.press("i")
        assert "4 of 13" in user.text


async def test_a_tab_that_fails_to_load_stops_counting(kitchen, monkeypatch):
    async with explore(kitchen, buggy=True) as user:
        monkeypatch.setattr("seav_tui.explorer.screens.overview.read_overview", broken)
        await user.press("1")
        assert "This could not be read." in user.text


def test_an_outlived_bug_is_printed_at_the_end(kitchen, monkeypatch, capfd, tmp_path):
    async def quit_after_the_bug(pilot):
        await User(pilot).until(lambda: pilot.app.first_bug)
        await pilot.press("q")

    run = partialmethod(Explorer.run, headless=True, auto_pilot=quit_after_the_bug)
    monkeypatch.setattr(Explorer, "run", run)
    monkeypatch.setattr(browsing, "listing", broken)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    assert run_explorer(kitchen.path) == 0
    printed = capfd.readouterr().err
    assert "in broken" in printed
    assert "sk-secret" not in printed
    assert "\x1b]" not in printed


def test_a_crash_exits_non_zero_and_prints_no_variables(kitchen, monkeypatch, capfd):
    monkeypatch.setattr(SamplesPane, "on_mount", broken)
    app = Explorer(kitchen.path)
    app.run(headless=True)
    printed = "".join(capfd.readouterr())
    assert app.return_code == 1
    assert "a key of 9 characters" in printed
    assert "sk-secret" not in printed
    assert "\x1b]" not in printed


@pytest.mark.parametrize("options", [{"where": "is:isue"}, {"against": "m9"}])
def test_a_wrong_option_is_refused_before_the_screen_opens(kitchen, options):
    with pytest.raises(UsageError, match=r"Did you mean|Choose from"):
        Explorer(kitchen.path, **options)


async def test_the_explorer_can_open_with_the_text_hidden(kitchen):
    async with explore(kitchen, where="is:issue", hide_text=True) as user:
        assert "Press the patch" not in user.text
        await user.press("x")
        assert "Press the patch" in user.text
