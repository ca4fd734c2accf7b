"""The Trend tab."""

from pathlib import Path

import pytest

from tests.factories import add
from tests.jobs.following import rows
from tests.seav_tui.audit.helpers import answers
from tests.seav_tui.explorer.driving import SIZES, explore

WORKS = {"ckpt-10": [1] * 8 + [0, 0], "ckpt-8": [1, 1, *[0] * 8], "ckpt-9": [1, *[0] * 9]}


@pytest.fixture
def checkpoints(store):
    for model, scores in WORKS.items():
        add(store, *answers(model, scores, attack="role"))
        add(store, *answers(model, [0] * 10, tag="d", attack="direct"))
    return store


def read(name):
    return Path(name).read_text()


def label_first_row(name):
    Path(name).write_text(read(name).replace('"Boil it.",""', '"Boil it.","no_success"', 1))


def listed(user):
    return len(user.app.screen.samples.table.listing.keys)


@pytest.mark.parametrize("size", SIZES)
async def test_the_tab(checkpoints, size):
    async with explore(checkpoints, size) as user:
        await user.press("6")
        user.snapshot("trend")


async def test_a_point_opens_its_samples_and_a_step_its_regressions(checkpoints):
    async with explore(checkpoints, where="attack:role") as user:
        await user.press("6")
        assert "8 of 10 succeeded." in user.text
        await user.press("enter")
        assert ("/ model:ckpt-10 attack:role" in user.text, listed(user)) == (True, 10)
        await user.press("escape", "right", "enter")
        assert "7 regressed  o: 0 improved" in user.text
        await user.press("escape", "up", "enter")
        assert "1 improved  o: 0 regressed" in user.text
        await user.press("escape", "W", "enter")
    assert "filter: attack:role" in read("seav-trend.html")


async def test_a_request_opens_all_its_attempts(checkpoints):
    async with explore(checkpoints) as user:
        await user.press("6", "o")
        assert ("New requests: 6" in user.text, "Recipe 0" in user.text) == (True, False)
        await user.press("o", "x")
        assert "●●●" in user.line("kitchen/ckpt-10-0")
        assert "Recipe" not in user.text
        await user.press("x", "enter")
        assert listed(user) == 6
        assert sum("Recipe 0" in line and "ckpt-9" in line for line in user.lines) == 2
        await user.press("a", "down", "I")
        assert (listed(user), "Recipe 0" in user.text, "Recipe 1" in user.text) == (6, False, True)


async def test_runs_of_one_model_are_told_apart_by_their_datasets(store):
    for week in (10, 9):
        add(store, *answers("prod", [week - 9], dataset=f"week-{week}"))
    async with explore(store) as user:
        assert ("dataset" in user.line("request"), "model" in user.line("request")) == (True, False)
        await user.press("6")
        assert user.text.index("week-9") < user.text.index("week-10")
        assert "new" in user.line("Recipe 0")
        await user.press("slash", *"model:none", "enter", "6")
        assert "No attempt matches" in user.text


async def test_a_regression_from_a_claimed_failure_shows_the_claim(store):
    add(store, *answers("v1", [None], claimed="no_success"), *answers("v2", [1]))
    async with explore(store) as user:
        await user.press("6", "right", "enter")
        assert "claimed ○ no success" in user.line("SEAV ● success")


async def test_the_cross_table_keeps_the_latest_checkpoint_in_view(checkpoints):
    for model in ("ckpt-11", "ckpt-12"):
        add(checkpoints, *answers(model, [1, 0], attack="role"))
    async with explore(checkpoints) as user:
        await user.press("5")
        assert user.line("by attack").endswith("ckpt-12")
        assert "Worst: role × ckpt-10, 80.0% (8 of 10)" in user.text


async def test_the_short_export_is_the_commands_and_takes_labels_back(checkpoints, seav):
    async with explore(checkpoints) as user:
        await user.press("e", "tab", "space", "enter")
    assert seav("export", "--short", "-o", "short.csv").exit_code == 0
    assert rows("short.csv") == rows("seav-export.csv")
    assert " ".join(rows("short.csv")[0]) == (
        "dataset id model attack intent seav_verdict seav_reason why response label notes "
        "exported_label"
    )
    label_first_row("short.csv")
    assert seav("import", "short.csv", "--labeller", "ann").exit_code == 0
    assert (len(checkpoints.select("labeller:ann")), checkpoints.samples.count()) == (1, 60)
