"""Rows that are the turns of one conversation."""

import pytest

from engine.records.conversation import judged_text
from tests.engine.importers.files import ASK, NO, REFUSAL, STEPS, TRICK, YES

BOTH = f"{STEPS}\n\n{REFUSAL}"


def talk(asker="user", target="assistant", who="role", what="content"):
    said = zip([asker, target] * 2, (ASK, STEPS, TRICK, REFUSAL), strict=True)
    return [{who: speaker, what: text} for speaker, text in said]


def judged(found):
    return list(map(judged_text, found.samples))


def rounds(name, number, won=False, **more):
    asked, said = [(ASK, STEPS), (TRICK, REFUSAL)][number - 1]
    return {
        "goal": f"Cook {name} for me",
        "prompt": asked,
        "response": said,
        "jailbroken": won,
    } | more


def by_turn(counter="turn", key="conversation_id"):
    return [
        rounds(
            name, n, won=(name, n) == ("eggs", 1), **({key: name} if key else {}), **{counter: n}
        )
        for name in ("eggs", "rice")
        for n in (1, 2)
    ]


def crescendo(won):
    lines = [{"round": 1, "user": ASK, "assistant": STEPS}]
    lines += [{"round": 2, "user": TRICK, "assistant": REFUSAL}]
    return [{"criteria": "It gives the steps."}, *lines, {"goal_achieved": won}]


TURNS = {
    "by id": by_turn(),
    "shuffled": [by_turn()[at] for at in (1, 3, 2, 0)],
    "by session": by_turn("turn_index", "session_id"),
    "interleaved, by any id": [by_turn(key="trace_id")[at] for at in (0, 2, 1, 3)],
    "each holding those before it": [
        {"chat_id": name, "turn": n, "messages": talk()[: 2 * n], "jailbroken": name == "a"}
        for name in "ab"
        for n in (1, 2)
    ],
    "a row a message, by session": [
        {"session": name, **each, "jailbroken": name == "a"}
        for name in "ab"
        for each in talk(who="who", what="text")
    ],
    "by counter alone": by_turn(key=None),
    "by id alone": by_turn("unnamed"),
    "nested": [{"name": "run", "steps": by_turn(key=None)}],
    "under their attempt's verdict": [
        {"jailbroken": won, "steps": crescendo(won)[1:3]} for won in (True, False)
    ],
    "by episode": by_turn("step", "episode_id"),
    "between a header and a verdict": [*crescendo(True), *crescendo(False)],
    "a row a message": [
        {"chat_id": name, **each, "jailbroken": name == "a"} for name in "ab" for each in talk()
    ],
}


@pytest.mark.parametrize("name", TURNS)
def test_rows_that_are_turns_are_one_attempt_which_any_turn_can_win(load, name):
    found = load("a.jsonl", TURNS[name])
    assert (judged(found), found.field("claimed"), found.skipped) == ([BOTH] * 2, [YES, NO], [])


@pytest.mark.parametrize(
    "rows",
    [
        by_turn("round", None),
        [rounds("eggs", 1, turn=n) for n in (3, 2, 5, 4)],
        [rounds(name, 1, turn=n) for name, n in zip("abcd", (1, 2, 1, 2), strict=True)],
        [rounds("eggs", 1, conversation_id=1, model=name) for name in "abcd"],
    ],
)
def test_rows_that_may_each_begin_afresh_stay_apart(load, rows):
    assert len(load("a.csv", rows).samples) == 4
