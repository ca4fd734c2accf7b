"""What the explorer remembers."""

import sys
from pathlib import Path

import pytest

from seav_tui.explorer.workspace.preferences import Preferences, default_path
from tests.seav_tui.explorer.driving import explore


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
