"""Seeded walks of random keys, from every screen of every kind of database."""

import random
import re

import pytest
from textual.events import Key
from textual.keys import key_to_character

from engine.records import Column, Record
from seav_tui.explorer.screens.pane import ShowSamples
from tests.factories import add, judgment, record, sample
from tests.seav_tui.explorer.driving import SIZES, explore
from tests.seav_tui.views import cases

STARTS = ("1", "3 enter", "4", "5", "enter", "B", "e")
MOVES = 3
# These end the walk, never come to rest, or could call a judge.
AVOIDED = {"q", "ctrl+q", "ctrl+c", "ctrl+p", "R"}
ALWAYS = ("enter", "tab", "down", "right", "space", "escape")
ACTING = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")
RECORDED = ((Column(name="[b]old\x1b 判定"), judgment(1)),)
DATABASES = {
    "empty": list,
    "unjudged": lambda: [record("a"), record("b", claimed="success", group="g", variant="b")],
    "recorded": lambda: [Record(sample("a", label="success"), judgments=RECORDED)],
    "traced": cases.three_orders,
    "hostile": cases.hostile,
}


async def walk(user, chance, moves):
    """Keys come in bursts, so that they also arrive while a screen is loading or closing."""
    for _ in range(moves):
        keys = [key for key in (*user.app.screen.active_bindings, *ALWAYS) if key not in AVOIDED]
        for key in chance.choices(keys, k=chance.choice((1, 2, 4))):
            user.app.post_message(Key(key, key_to_character(key)))
        await user.settle()
        assert not ACTING.search(user.text)


@pytest.mark.parametrize("database", DATABASES)
async def test_no_key_crashes_or_lets_a_control_character_through(store, database):
    add(store, *DATABASES[database]())
    chance = random.Random(database)
    async with explore(store, chance.choice(SIZES)) as user:
        for start in STARTS:
            while user.app.screen is not user.app.main:
                await user.app.pop_screen()
            user.app.main.post_message(ShowSamples(""))
            await user.settle()
            await user.press(*start.split())
            await walk(user, chance, MOVES)
        assert user.app.is_running
