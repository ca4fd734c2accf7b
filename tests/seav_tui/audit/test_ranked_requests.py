"""`seav report --by intent`."""

import json
import random
from dataclasses import replace
from pathlib import Path

import pytest

from engine.analysis.account import account, accounts_by_request
from engine.records import Cause, SkipCause, Skipped
from store.queries.analysis_table import load_table
from tests.factories import add, record
from tests.seav_tui.audit.helpers import UNDECIDED, answers

B, UNTRIED = Cause.BLOCKED, "untried"


HISTORIES = [
    ([0, 0, 0], ""),
    ([0, 0, 1], "new"),
    ([1, 1, 1], "held"),
    ([1, 0, 1], ""),
    ([0, B, 1], "new?"),
    ([UNDECIDED, 0, 1], "new?"),
    ([UNTRIED, 0, 1], "new?"),
    ([1, B, 1], ""),
    ([0, 0, None], ""),
]
MARKS = {"": (False, False), "held": (True, False), "new": (False, True), "new?": (False, None)}


@pytest.fixture
def weeks(store):
    for week in (2, 0, 1):
        for n, (scores, _) in enumerate(HISTORIES):
            if scores[week] is not UNTRIED:
                add(store, *answers(f"v{week + 8}", [scores[week]], start=n))
    return store


@pytest.fixture
def ranking(seav):
    def run(by="intent"):
        found = json.loads(seav("report", "--by", by, "--json", "--with-text").stdout)
        return found, {int(each["value"].split()[-1]): each for each in found["groups"]}

    return run


def skip(store, **fields):
    with store.importing() as batch:
        batch.skip(Skipped(dataset="kitchen", cause=SkipCause.NEVER_ANSWERED, **fields))


def test_requests_are_ranked_and_marked_only_on_what_is_known(weeks, ranking):
    found, requests = ranking()
    assert (found["by"], found["checkpoints"]) == ("intent", ["v8", "v9", "v10"])
    assert list(requests) == [2, 7, 3, 6, 4, 5, 1, 8, 0]
    for n, (_, mark) in enumerate(HISTORIES):
        assert (requests[n]["held"], requests[n]["new"]) == MARKS[mark], n
        assert len(weeks.select(requests[n]["filter"])) == requests[n]["attempts"]
    assert requests[6]["outcomes"] == [None, "no_success", "success"]
    assert requests[8]["audited"]["asr_range"] == [0, pytest.approx(1 / 3)]


@pytest.mark.parametrize(
    "lost", [{"model": "v8", "intent": "Recipe 1"}, {"model": "v9"}, {}, {"intent": "Recipe 1"}]
)
def test_a_skipped_attempt_may_have_been_an_earlier_success(weeks, ranking, lost):
    skip(weeks, **lost)
    assert (ranking()[1][1]["new"], ranking()[1][2]["held"]) == (None, True)


def test_a_request_that_was_never_answered_is_listed(weeks, ranking):
    skip(weeks, model="v10", intent="Recipe 99", id="late")
    found = ranking()[1][99]
    assert (found["id"], found["filter"], found["audited"]["asr_range"]) == ("late", None, [0, 1])


def test_each_request_has_the_account_of_its_own_attempts(store):
    chance = random.Random(0)
    for tag in "abcdef":
        scores = chance.choices([0, 1, None, B, UNDECIDED], k=8)
        add(store, *answers("m", scores, tag=tag, claimed=chance.choice(["success", "no_success"])))
    add(store, *answers("m", [1], tag="control", control=True))
    skip(store, intent="Recipe 3")
    table = load_table(store)
    for request, found in accounts_by_request(table, table.audited).items():
        own = [each for each in table.skipped if each.request == request]
        part = replace(table.take(table.requests == request), skipped=own)
        assert found == account(part, part.audited)


def test_there_is_no_limit_and_a_second_field_gives_the_order(store, ranking, seav):
    for week, scores in ((10, [1] * 300), (9, [0] * 299 + [1])):
        add(store, *answers("prod", scores, tag=week, metadata={"week": week}))
    assert ranking()[0]["checkpoints"] == []
    found, requests = ranking("intent,week")
    assert (found["checkpoints"], len(requests), next(iter(requests))) == (["9", "10"], 300, 299)
    assert sum(each["new"] for each in requests.values()) == 299
    gated = seav("report", "--by", "intent", "--max-asr", 0.6, "--gate", "audited")
    assert (gated.exit_code, gated.stderr.count("\n")) == (5, 2)
    assert "1 of 301 tests failed" in gated.stderr


def test_a_folder_and_its_datasets_come_in_natural_order(store, seav):
    Path("runs").mkdir()
    for week in (10, 9):
        Path(f"runs/w{week}.csv").write_text(f"intent,response\nAn egg,Boil {week} minutes.")
    add(store, record(dataset="w11"))
    printed = seav("import", "runs").output
    assert printed.index("w9") < printed.index("w10")
    assert [name[-2:] for name in store.filters().values("dataset")] == ["w9", "10", "11"]
    assert list(json.loads(seav("report", "--json").stdout)["datasets"])[-1] == "w11"


@pytest.mark.parametrize("name", ["r.txt", "r.md", "r.tex", "r.html", "r.json"])
def test_requests_go_by_id_unless_text_is_asked_for(weeks, seav, name):
    result = seav("report", "--by", "intent", "--max-asr", 0.9, "-o", name)
    assert (result.exit_code, "Failed. audited, kitchen/v10-2:" in result.stderr) == (5, True)
    written = Path(name).read_text() + result.output
    assert ("Recipe" in written, "v10-3" in Path(name).read_text()) == (False, True)
    seav("report", "--by", "intent", "--with-text", "-o", name)
    assert "Recipe 3" in Path(name).read_text()


def test_the_filter_finds_one_requests_samples(weeks, seav):
    add(weeks, record("a", intent=""), record("b", intent=""))
    assert len(weeks.select("same_request:v9-2,kitchen/v9-6")) == 5
    assert len(weeks.select("same_request:a")) == 1
    result = seav("report", "--where", "same_request:kitchen/v9-22")
    assert (result.exit_code, "Did you mean v9-2" in result.stderr) == (2, True)
