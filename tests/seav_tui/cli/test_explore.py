"""`seav explore`."""

from pathlib import Path

import pytest

from seav_tui.explorer import app


def test_off_a_terminal_the_command_says_what_to_use(store, seav):
    for arguments in (["explore"], []):
        result = seav(*arguments)
        assert result.exit_code == 2
        assert "seav report" in result.stderr


@pytest.mark.parametrize(
    ("flags", "variable", "toml", "hidden"),
    [
        ([], "", "", False),
        (["--hide-text"], "", "", True),
        ([], "1", "", True),
        ([], "", "hide_text = true", True),
        (["--show-text"], "1", "hide_text = true", False),
    ],
)
def test_a_flag_or_a_setting_hides_the_text(seav, monkeypatch, flags, variable, toml, hidden):
    opened = {}
    monkeypatch.setattr("seav_tui.cli.explore.interactive", lambda: True)
    monkeypatch.setattr(app, "run_explorer", lambda _, **options: opened.update(options) or 0)
    monkeypatch.setenv("SEAV_HIDE_TEXT", variable)
    Path("seav.toml").write_text(toml)
    assert seav("explore", *flags).exit_code == 0
    assert opened["hide_text"] is hidden
