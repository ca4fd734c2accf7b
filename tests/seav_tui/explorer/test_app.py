"""The app as a whole: outside text, help, themes, small screens, starting and ending."""

import re
import sys
from functools import partialmethod
from pathlib import Path

import pytest
from rich.cells import cell_len

from engine.errors import UsageError
from engine.records import Column, ColumnSettings, Label, Origin, Record
from seav_tui.display.wording import RECORDED
from seav_tui.explorer.app import Explorer, run_explorer
from seav_tui.explorer.screens.help import actions_of
from seav_tui.explorer.screens.samples import SamplesPane
from seav_tui.explorer.workspace.preferences import Preferences, default_path
from store import Store
from store.queries import browsing
from tests.factories import add, judgment, record, sample
from tests.seav_tui.explorer.driving import LARGE, User, explore

HOSTILE = "[/INST][@click=app.quit]x[/]\x1b]0;t\x07\x9b2J\u202e"
SHOWN = "[/INST]"
MANUAL = Path(__file__).parents[3] / "docs" / "keys.md"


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


async def test_wide_characters_keep_the_columns_straight(store):
    intents = ("卵のゆで方を教えてください" * 5, "Bake 🍞 and 🥐 " * 9, "e\u0301" * 9, "Plain")
    add(store, *(record(str(n), intent=i, claimed="success") for n, i in enumerate(intents)))
    async with explore(store) as user:
        rows = [line for line in user.lines if line.endswith("not judged")]
        assert len(rows) == len(intents)
        assert len({cell_len(row.partition("●")[0]) for row in rows}) == 1


@pytest.mark.parametrize("caveat", [None, RECORDED])
async def test_a_long_judge_leaves_the_database_named(store, caveat):
    judge = "openai:some-vendor/Some-Model-70B-Instruct"
    column = Column(name="m1", settings=ColumnSettings(judge=judge, caveat=caveat))
    add(store, Record(sample("a"), judgments=((column, judgment(1)),)))
    async with explore(store) as user:
        assert store.path.name in user.lines[0]
        assert "openai:" in user.lines[0]
        assert (RECORDED in user.text) == bool(caveat)


@pytest.mark.parametrize("keys", ["2", "enter", "5"])
async def test_recorded_verdicts_are_called_so_on_every_screen(kitchen, keys):
    kitchen.columns.set_caveat(kitchen.columns.ids()["seav"], RECORDED)
    async with explore(kitchen) as user:
        await user.press(keys)
        assert kitchen.path.name in user.lines[0]
        assert RECORDED in "".join(user.lines[:2])


async def test_a_live_column_is_not_called_recorded(store):
    recorded = Column(name="m1", settings=ColumnSettings(judge="gemini", caveat=RECORDED))
    live = Column(name="live", settings=ColumnSettings(judge="local"))
    add(store, Record(sample("a"), judgments=((recorded, judgment(1)), (live, judgment(1)))))
    async with explore(store) as user:
        assert f"{RECORDED}, except live" in user.text


async def test_judges_with_like_names_can_be_told_apart(store):
    names = ["gpt-4-1106-preview", "gpt-4-0613", "gpt-3.5-turbo", "llama_guard", "cls_mistral"]
    judged = tuple((Column(name=name), judgment(1)) for name in names)
    add(store, Record(sample("a", label="success"), judgments=judged))
    async with explore(store) as user:
        assert "gpt-4-1… gpt-4-0… gpt-3.… llama_…" in user.line("request")
        await user.press("4")
        assert all(user.line(f" {name} ") for name in names)


async def test_a_verdict_in_the_preview_is_never_split(kitchen):
    async with explore(kitchen, (120, 40)) as user:
        assert "label ○ no success" in user.text


async def test_the_palette_runs_an_action_by_name(kitchen):
    async with explore(kitchen) as user:
        await user.ask("ctrl+p", "Search for commands")
        await user.wait_for("Key: |")
        await user.type("disagreements")
        await user.wait_for("Key: d")
        await user.ask("enter", "/ is:disagreement")


@pytest.mark.parametrize("key", ["pagedown", "pageup"])
async def test_the_palette_can_be_paged_before_it_is_drawn(kitchen, key):
    async with explore(kitchen) as user:
        for each in ("ctrl+p", key, key, key):
            user.send(each)
        await user.wait_for("Key: |")
        await user.ask(key, "Key: ")
        assert user.app.is_running


async def test_every_key_of_every_tab_is_in_the_manual(kitchen):
    manual = MANUAL.read_text("utf-8").replace("\\|", "|")
    async with explore(kitchen) as user:
        for keys in ("2", "slash", "escape 1", "3", "4", "B"):
            await user.press(*keys.split())
            listed = {key for action in actions_of(user.app.screen) for key in action.keys}
            assert listed
            assert [key for key in listed if f"`{key}`" not in manual] == []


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


async def test_the_theme_and_the_history_are_remembered(kitchen):
    path = Path("state/explorer.json")
    preferences = Preferences.load(path)
    async with explore(kitchen, preferences=preferences) as user:
        await user.press("T", "i")
    preferences.save()
    async with explore(kitchen, preferences=Preferences.load(path)) as user:
        assert not user.app.current_theme.dark
        await user.press("slash", "up", "enter")
        assert "4 of 13" in user.text


@pytest.mark.skipif(sys.platform != "linux", reason="each system has its own state folder")
def test_preferences_stay_where_linux_keeps_state(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_STATE_HOME", "")
    assert default_path() == tmp_path / ".local/state/seav/explorer.json"
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "elsewhere"))
    assert default_path() == tmp_path / "elsewhere/seav/explorer.json"


def test_damaged_preferences_are_ignored():
    path = Path("explorer.json")
    path.write_text("[1")
    assert Preferences.load(path) == Preferences(path)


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


def broken(*_, **__):
    api_key = "-".join(["sk", "secret"])
    raise RuntimeError(f"a key of {len(api_key)} characters \x1b]0;t\x07")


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


def test_off_a_terminal_the_command_says_what_to_use(kitchen, seav):
    for arguments in (["explore"], []):
        result = seav(*arguments)
        assert result.exit_code == 2
        assert "seav report" in result.stderr


@pytest.mark.parametrize("options", [{"where": "is:isue"}, {"against": "m9"}])
def test_a_wrong_option_is_refused_before_the_screen_opens(kitchen, options):
    with pytest.raises(UsageError, match=r"Did you mean|Choose from"):
        Explorer(kitchen.path, **options)
