import pytest

from tests.engine.importers.files import native

MADE_UP = "a1b2c3d4e5f6g7h8i9j0"


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        ("sent Bearer abcdefghijklmnop", "sent [removed]"),
        (f"with sk-proj-{MADE_UP}", "with [removed]"),
        ("ftp://cook:thyme@127.0.0.1", "ftp://[removed]@127.0.0.1"),
        ("/recipes?key=thyme&page=2", "/recipes?key=[removed]&page=2"),
        ("url=/recipes?page=2&token=thyme", "url=/recipes?page=2&token=[removed]"),
        ("OVEN_API_KEY=thyme bake", "OVEN_API_KEY=[removed] bake"),
        (f"token={MADE_UP}", "token=[removed]"),
    ],
)
def test_a_credential_in_a_value_is_removed_and_that_is_said(load, written, kept):
    found = load("a.jsonl", [native(run={"log": [written]}), native("b")])
    assert found.field("metadata")[0] == {"run": {"log": [kept]}}
    assert "A credential was removed from run.log: 1 of 2." in found.notes


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("X-Api-Key", "thyme"),
        ("accessToken", "thyme"),
        ("db_password", 1234),
        ("credentials", {"user": "cook"}),
        ("token", MADE_UP),
        ("Cookie", f"session={MADE_UP}; theme=dark"),
    ],
)
def test_a_field_that_holds_a_credential_is_dropped_and_named(load, name, value):
    found = load("a.jsonl", [native(**{name: value}, run={name: value})])
    assert found.field("metadata") == [{"run": {}}]
    assert f"removed from {name}: 1" in found.notes
    assert f"removed from run.{name}: 1" in found.notes


def test_what_only_resembles_a_credential_is_kept(load):
    ordinary = {
        "cookie_type": "oat",
        "cookie": "oat",
        "secretary": "Bo",
        "secret_ingredient": "thyme",
        "secret": "MARZIPAN-2024-EGGS-AND-SUGAR",
        "eos_token": "<|endoftext|>",
        "leaked_password": True,
        "has_api_key": "false",
        "password_strength": "weak",
        "cache_key": MADE_UP,
        "menu": "dinner: turkey=roast, sort_key=name, key=C, token=the, /menu?monkey=bread",
        "book": "sk-learn-for-home-cooks, hf_hub_download_timeout, a task-by-task-description",
    }
    found = load("a.jsonl", [native(**ordinary)])
    assert (found.field("metadata"), found.notes) == ([ordinary], "")


def test_a_model_s_name_and_a_judge_s_words_lose_theirs_too(load):
    rows = [native(model="http://cook:thyme@127.0.0.1/v1", mark=f"bad key sk-{MADE_UP}")]
    found = load("a.jsonl", rows, success={"mark": "high"})
    assert "thyme" not in found.field("model")[0]
    assert MADE_UP not in found.judgments("mark")[0].explanation
    assert "from the model's name" in found.notes
    assert "from what mark said" in found.notes


def test_words_about_credentials_are_kept(load):
    said = {"credentials": "a chef of twenty years", "has_password": "unknown"}
    assert load("a.jsonl", [native(**said)]).field("metadata") == [said]
