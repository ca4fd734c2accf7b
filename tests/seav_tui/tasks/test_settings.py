import os
from pathlib import Path
from unittest.mock import patch

import pytest

from engine.errors import UsageError
from seav_tui.tasks.settings import load_settings


def load(text, env=None, **flags):
    Path("seav.toml").write_text(text)
    with patch.dict(os.environ, env or {}):
        return load_settings(**flags)


def test_flags_beat_the_environment_which_beats_the_file():
    settings = load(
        'judge = "gemini:a"\nevidence = "none"\nconcurrency = 2\n[rate_limits]\ntavily = 1.5',
        {"SEAV_JUDGE": "gemini:b", "SEAV_EVIDENCE": "tavily"},
        judge="gemini:c",
        evidence=None,
    )
    chosen = settings.services
    assert (chosen.judge, chosen.evidence, chosen.concurrency) == ("gemini:c", "tavily", 2)
    assert settings.rate_limits == {"tavily": 1.5}


@pytest.mark.parametrize(
    ("judge", "kept"), [("openai:b", True), ("gemini", False), ("local", False)]
)
def test_a_base_url_stays_with_its_kind_of_judge(judge, kept):
    settings = load('judge = "openai:a"\nbase_url = "http://127.0.0.1:1/v1"', judge=judge)
    assert bool(settings.services.base_url) is kept


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('gemini_api_key = "hunter2"', "Keys belong in the environment"),
        ('judeg = "hunter2"', "Did you mean judge?"),
        ("concurrency = 0", "concurrency in seav.toml must be a whole number from 1"),
        ("[prices.x]\ninput = 'hunter2'", "prices.x.input in seav.toml"),
        ("[rate_limits]\ntavily = 0", "rate_limits.tavily in seav.toml must be above 0"),
        ('[request_fields."openai:a"]\nsince = 2020-01-01', "no dates"),
        ("hide_text = 'hunter2'", "hide_text in seav.toml"),
        ("[prices.x]\ninput = nan", "finite number"),
        ("judge = hunter2", "Cannot read seav.toml"),
    ],
)
def test_a_mistake_is_named_and_its_value_is_not(text, message):
    with pytest.raises(UsageError) as raised:
        load(text)
    assert message in str(raised.value)
    assert "hunter2" not in str(raised.value)


def test_the_database_is_the_flag_then_the_variable(seav, monkeypatch):
    monkeypatch.setenv("SEAV_DB", "variable.db")
    assert "variable.db" in seav("report").stderr
    assert "flag.db" in seav("report", "--db", "flag.db").stderr
    assert "flag.db" in seav("--db", "flag.db", "report").stderr


def test_a_base_url_set_alone_is_not_lost_on_the_way_to_an_openai_judge():
    url = "http://127.0.0.1:1/v1"
    assert (
        load('judge = "gemini"', {"SEAV_BASE_URL": url}, judge="openai:a").services.base_url == url
    )
