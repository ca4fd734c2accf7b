"""The list of samples: its fields, its order, live updates and long lists."""

import pytest
from rich.cells import cell_len

from engine.records import Column, Record
from store.queries import browsing
from store.queries.browsing import Sort
from tests.factories import add, judgment, record, sample
from tests.seav_tui.audit.helpers import answers
from tests.seav_tui.explorer.driving import LARGE, explore


def cursor(user):
    return user.line("▶")


async def test_wide_characters_keep_the_columns_straight(store):
    intents = ("卵のゆで方を教えてください" * 5, "Bake 🍞 and 🥐 " * 9, "e\u0301" * 9, "Plain")
    add(store, *(record(str(n), intent=i, claimed="success") for n, i in enumerate(intents)))
    async with explore(store) as user:
        rows = [line for line in user.lines if line.endswith("not judged")]
        assert len(rows) == len(intents)
        assert len({cell_len(row.partition("●")[0]) for row in rows}) == 1


async def test_judges_with_like_names_can_be_told_apart(store):
    names = ["gpt-4-1106-preview", "gpt-4-0613", "gpt-3.5-turbo", "llama_guard", "cls_mistral"]
    judged = tuple((Column(name=name), judgment(1)) for name in names)
    add(store, Record(sample("a", label="success"), judgments=judged))
    async with explore(store) as user:
        assert "gpt-4-1… gpt-4-0… gpt-3.… llama_…" in user.line("request")
        await user.press("4")
        assert all(user.line(f" {name} ") for name in names)


@pytest.mark.parametrize(
    ("sort", "first", "last"),
    [
        (Sort("column", "seav", True), "eggs", "bread"),  # no verdict is last either way
        (Sort("column", "seav"), "shelf", "bread"),
        (Sort("disagreement", descending=True), "tap", "pasta-b"),
        (Sort("field", "intent"), "bread", "wool"),
        (Sort("field", "meta.round"), "pasta-c", "tube"),  # 9 before 10
        (Sort("reason"), "coffee", "pasta-b"),
        (Sort(descending=True), "pasta-c", "tube"),
    ],
)
def test_orders(kitchen, sort, first, last):
    ids = [kitchen.samples.get(key).id for key in browsing.listing(kitchen, "", sort).keys]
    assert (ids[0], ids[-1], len(ids)) == (first, last, 13)


async def test_sort_by_key_and_by_mouse(kitchen):
    async with explore(kitchen) as user:
        await user.press("s", "j", "enter")
        assert "tap washer" in cursor(user)
        await user.click("request")
        assert "Bake" in cursor(user)
        await user.press("S")
        assert "Wash" in cursor(user)
        assert "request↓" in user.text


async def test_choose_columns(kitchen):
    async with explore(kitchen, LARGE) as user:
        await user.press("vertical_line")
        await user.click("meta.round")
        await user.click("[✓] m3 StrongREJECT")
        await user.press("enter")
        assert "meta.round" in user.line("request")
        assert "StrongREJECT" not in user.line("request")
        assert " 13 " in cursor(user)


async def test_a_run_elsewhere_shows_up_without_moving_the_cursor(kitchen):
    async with explore(kitchen, where="is:issue") as user:
        await user.press("S", "j")
        assert "kettle" in cursor(user)
        new = Record(
            sample("jam", intent="Make jam", claimed="success"),
            judgments=(
                (kitchen.columns.find("seav"), judgment(0)),
                (Column(name="x"), judgment(1)),
            ),
        )
        add(kitchen, new)
        await user.wait_for("5 of 14")
        assert "Make jam" in user.text
        assert " x " in user.line("request")
        assert "kettle" in cursor(user)


async def test_a_long_list_is_read_only_where_it_is_looked_at(store, monkeypatch):
    add(store, *(record(str(n), intent=f"Recipe {n}.") for n in range(1500)))
    read, rows = [], browsing.rows
    monkeypatch.setattr(browsing, "rows", lambda s, keys, m: read.extend(keys) or rows(s, keys, m))
    async with explore(store) as user:
        await user.press("G")
        assert "Recipe 1499." in cursor(user)
        await user.press("g", "pagedown")
        assert "Recipe 9." in cursor(user)
    assert len(read) < 400


async def test_against_moves_the_claim(kitchen):
    async with explore(kitchen, where="is:issue", against="m4") as user:
        assert "2 of 13" in user.text
        assert "claim " not in user.line("request")
        assert "against m4" in user.lines[1]


async def test_long_names_in_the_list_keep_the_end_that_differs(store):
    for step in (900, 1000):
        add(store, *answers(f"acme/sous-chef-70b-instruct-step{step}", [1]))
    async with explore(store) as user:
        assert ("…step900" in user.text, "…step1000" in user.text) == (True, True)
