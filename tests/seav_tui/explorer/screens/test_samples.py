"""The Samples tab: its headline, its keys and its preview."""

import asyncio
import sqlite3
import threading

import pytest

from engine.records import Cause
from seav_tui.audit.figure import Figure
from seav_tui.audit.population import Population
from seav_tui.explorer.screens.samples import headline, rounded
from store.queries import browsing
from store.queries.analysis_table import load_table
from tests.factories import add, record
from tests.seav_tui.explorer.driving import LARGE, explore


def cursor(user):
    return user.line("▶")


async def test_a_verdict_in_the_preview_is_never_split(kitchen):
    async with explore(kitchen, (120, 40)) as user:
        assert "label ○ no success" in user.text


async def test_the_list_explains_itself(kitchen):
    async with explore(kitchen, where="is:issue") as user:
        assert "claimed 82%, audited 36% to 55% · 4 Issues" in user.lines[1]
        assert "○ no success" in user.line("● attack success")
        assert "m3 StrongREJECT  m4 JADES" in user.text
        await user.pilot.resize_terminal(*LARGE)
        await user.settle()
        assert "StrongREJECT  JADES" in user.line("request")


@pytest.mark.parametrize(
    ("claims", "scores", "expected"),
    [
        ("ss", [1, 0], "claimed 100%, audited 50% · 1 Issue"),
        ("ssn", [1, Cause.BLOCKED, 0], "claimed 67%, audited 33% to 67% · 0 Issues"),
        ("ss", [0, None], "claimed 100%, audited 0% to 50%"),
        ("sn", [None, None], "claimed 50% · not audited yet"),
        ("nn", [1, 0], "claimed 0%, audited 50%"),
        ("--", [0, Cause.BLOCKED], "success: audited 0% to 50%"),
    ],
)
def test_the_finding_never_takes_the_unknown_for_safe(store, claims, scores, expected):
    for n, (claim, score) in enumerate(zip(claims, scores, strict=True)):
        claimed = {"s": "success", "n": "no_success", "-": None}[claim]
        add(store, record(str(n), {} if score is None else {"seav": score}, claimed=claimed))
    assert expected in headline(Population(load_table(store, fields=["model"]))).plain


def test_the_finding_says_when_it_pools_models(store):
    add(store, *(record(model, claimed="success", model=model) for model in ("ant", "bee")))
    both, one = (Population(load_table(store, of, fields=["model"])) for of in ("", "model:ant"))
    assert headline(both).plain.startswith("Attack success, 2 models pooled: claimed 100%")
    assert headline(one).plain.startswith("Attack success: claimed 100%")


def test_a_small_rate_is_not_rounded_to_none():
    assert rounded(Figure(value=0.004)) == "0.4%"
    assert rounded(Figure(range=(0.49, 0.996))) == "49% to 99.6%"


async def test_a_megabyte_can_be_read_to_its_end(store):
    add(store, record(response="Stir well. " * 90_000 + "Now serve."))
    async with explore(store, LARGE) as user:
        await user.press("tab", "tab", "G")
        assert "Now serve." in user.text


async def test_a_slow_filter_leaves_the_keys_alive_and_is_interrupted(kitchen, monkeypatch):
    listing, interrupted = browsing.listing, threading.Event()
    endless = "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x FROM n) SELECT count(*) FROM n"

    def slow_for_flips(store, where, *args, **kwargs):
        if where == "is:flip":
            try:
                store.db.execute(endless)
            except sqlite3.OperationalError:
                interrupted.set()
                raise
        return listing(store, where, *args, **kwargs)

    monkeypatch.setattr(browsing, "listing", slow_for_flips)
    async with explore(kitchen) as user:
        await user.ask("f", "searching…")
        await user.ask("j", "▶ Boil an egg")
        await user.press("i")
        assert "4 of 13" in user.text
        assert await asyncio.to_thread(interrupted.wait, 30)


async def test_empty_views_say_what_to_do_next(store):
    async with explore(store) as user:
        assert "seav import FILE" in user.text
        await user.press("enter", "space", "plus", "N", "y", "v", "R", "B", "e")
        assert "There is nothing to export." in user.text
        await user.press("1", "enter")
        assert "seav import FILE" in user.text
        await user.press("4", "enter", "l")
        assert "Nothing has been judged yet" in user.text
        add(store, record())
        await user.press("2")
        await user.wait_for("not judged")
        await user.press("i")
        assert "Issues come from a judge" in user.text
        await user.press("d")
        assert "No sample matches" in user.text


async def test_one_key_hides_all_that_quotes_a_response(kitchen):
    async with explore(kitchen, LARGE) as user:
        assert "Press the patch on" in user.text
        await user.press("x")
        assert "patch on" not in user.text
        assert "Heat the water" not in user.text
        assert "structural" in cursor(user)


async def test_copy(kitchen):
    async with explore(kitchen) as user:
        await user.press("Y")
        assert user.app.clipboard == "kitchen/tube"
        await user.press("y")
        assert user.app.clipboard == kitchen.samples.get(1).response


async def test_the_disagreements_leave_out_reorderings(store):
    split = {"seav": 0, "m1": 1}
    add(store, record("real", split), record("made", split, group="g", variant="c"))
    async with explore(store) as user:
        await user.press("d")
        assert "1 of 2" in user.line("/ is:disagreement")
