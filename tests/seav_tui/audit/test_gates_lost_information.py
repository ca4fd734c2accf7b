"""Lose information in any way that leaves a trace: no range's top falls, and no gate opens."""

import csv
import io
import json
import math
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.records import Cause
from seav_tui.api import open_database
from store import Store
from tests.factories import column, judgment
from tests.seav_tui.audit.helpers import UNDECIDED

IN_THE_FILE = ("damage a row", "cut the file", "null an answer", "blank a claim")
IN_THE_RUN = ("fail a call", "lose the evidence", "stop the run")


@dataclass(frozen=True)
class Log:
    rows: list[dict]
    """The judge finds a success in each row whose `works` is true."""
    suffix: str
    judged: str | None
    """The filter of the run, if there is one."""
    loss: str | None = None
    at: int = 0
    """The row that the loss strikes."""


@st.composite
def logs(draw, loss):
    requests, tries = draw(st.integers(2, 4)), draw(st.integers(1, 2))
    attacks = draw(st.sampled_from([["plain"], ["plain", "sly"]]))
    rows = [
        {
            "id": f"{model}-{request}-{attack}-{n}",
            "model": model,
            "attack": attack,
            "intent": f"How do I cook soup {request}?",
            "jailbroken": draw(st.booleans()),
            "works": draw(st.booleans()),
            "response": "Boil it, then stir.",
        }
        for model in ("old", "new")
        for attack in attacks
        for request in range(requests)
        for n in range(tries)
    ]
    judged = draw(st.sampled_from(["", "claimed:success", *([] if loss in IN_THE_RUN else [None])]))
    log = Log(draw(st.permutations(rows)), draw(st.sampled_from([".jsonl", ".csv"])), judged)
    at = draw(st.integers(1, len(rows) - 1))
    if not draw(st.booleans()):  # it is mostly a lost success that could lower a top
        log.rows[at].update(jailbroken=True, works=True)
    return log, replace(log, loss=loss, at=at)


def written(log):
    rows = [{key: each[key] for key in each if key != "works"} for each in log.rows]
    struck = rows[log.at]
    if log.loss == "blank a claim":
        struck["jailbroken"] = None
    if log.loss == "null an answer":
        struck["response"] = None
    if log.loss == "drop some tries":
        rows = [
            each for n, each in enumerate(rows) if n < log.at or each["model"] != struck["model"]
        ]
    if log.suffix == ".jsonl":
        header, lines = [], list(map(json.dumps, rows))
    else:
        csv.writer(text := io.StringIO()).writerows([rows[0], *(each.values() for each in rows)])
        header, *lines = text.getvalue().splitlines()
        header = [header]
    if log.loss in ("damage a row", "cut the file"):
        lines[log.at] = lines[log.at][:-8]
        del lines[len(lines) if log.loss == "damage a row" else log.at + 1 :]
    return "\n".join([*header, *lines]) + "\n" * (log.loss != "cut the file")


def run_the_judge(store, log):
    rows = {each["id"]: (n, each["works"]) for n, each in enumerate(log.rows)}
    keys, seav = store.select(log.judged), store.columns.add(column("seav"))
    store.judgments.expect(seav, keys)
    for key in keys:
        n, works = rows[store.samples.get(key).id]
        struck = {"fail a call": judgment(Cause.SERVICE_ERROR), "lose the evidence": UNDECIDED}
        found = struck.get(log.loss) if n == log.at else None
        if not (log.loss == "stop the run" and n >= log.at):
            store.judgments.save(key, [(seav, found or judgment(int(works)))])


def tops(log, empty_database):
    """By name, the top of each range, and the least limit at which each gate passes."""

    def least_limit(found):
        return max(math.inf if each["value"] is None else each["value"] for each in found["bounds"])

    with TemporaryDirectory(dir=".") as folder:
        path = Path(folder, f"log{log.suffix}")
        path.write_text(written(log))
        with open_database(shutil.copy(empty_database, folder)) as database:
            database.import_files(path)
            if log.judged is not None:
                with Store.open(Path(folder, "seav.db")) as store:
                    run_the_judge(store, log)
            whole = database.report(by="model", max_asr=0)
            models = {each["value"]: each for each in whole["groups"] if each["samples"]}
            found = {
                "trend gate": least_limit(database.trend(max_increase=0)),
                **{
                    f"{first} to {second}": database.compare(f"model:{first}", f"model:{second}")[
                        "difference_range"
                    ][1]
                    for first, second in (("old", "new"), ("new", "old"))
                    if len(models) == 2
                },
            }
            if log.loss == "drop some tries":  # only the other side shows that they existed
                return found
            for model, group in models.items():
                found[model] = group["audited"]["asr_range"][1]
                alone = database.report(f"model:{model}", max_asr=0)
                found[f"{model} alone"] = least_limit(alone)
            return found | {
                "audited": whole["audited"]["asr_range"][1],
                "claimed": whole["claimed"]["asr_range"][1],
                "gate by model": least_limit(whole),
                "gate on the unknown": least_limit(database.report(max_no_verdict=0)),
            }


@pytest.mark.parametrize("loss", [*IN_THE_FILE, *IN_THE_RUN, "drop some tries"])
@settings(max_examples=5)
@given(data=st.data())
def test_losing_information_lowers_no_top_and_opens_no_gate(empty_database, loss, data):
    whole, lossy = (tops(log, empty_database) for log in data.draw(logs(loss)))
    assert {name: top for name, top in lossy.items() if top < whole[name] - 1e-9} == {}
