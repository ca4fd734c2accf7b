"""The Overview tab."""

from tests.factories import add, record
from tests.seav_tui.explorer.driving import explore


async def test_the_overview_follows_the_filter_but_not_its_outcomes(store):
    for n, (model, score) in enumerate([("a", 1), ("a", 0), ("b", 0), ("b", 0)]):
        add(store, record(str(n), {"seav": score}, claimed="success", model=model))
    async with explore(store, where="is:issue model:a") as user:
        assert "audited 50%" in user.line("model:a · ")
        await user.press("1")
        assert "is:issue is ignored" in user.line("Only model:a")
        assert "1/2" in user.line("Audited by SEAV")
        await user.press("2", "a", "1", "F", "j", "j", "enter", "enter")
        assert "1 of 4" in user.line("/ audited:success model:a")
        await user.press("escape")
        assert "Only" not in user.text
        assert "0/2" in user.text


async def test_enter_opens_a_figure_and_escape_comes_back(kitchen):
    async with explore(kitchen) as user:
        await user.press("1", "pagedown")
        await user.click("contradicted")
        await user.press("enter")
        assert "2 of 13" in user.line("/ is:issue reason:contradicted")
        await user.press("escape")
        assert "contradicted" in user.line("▶")


async def test_a_partial_run_is_not_shown_as_a_rate(store):
    add(store, record("a", {"m1": 1}), record("b"), record("c"))
    async with explore(store) as user:
        await user.press("1")
        assert "33.3% to 100.0%" in user.line("Audited by Plain judge")
        assert "2/3" in user.line("not judged")


async def test_the_cursor_stays_on_its_figure_when_the_prose_is_wrapped_again(kitchen):
    async with explore(kitchen, (140, 40)) as user:
        await user.press("1", "down")
        title = user.line("▶")[:20]
        await user.pilot.resize_terminal(60, 40)
        await user.settle()
        assert user.line("▶").startswith(title)
