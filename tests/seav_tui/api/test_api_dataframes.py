import csv
import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from seav_tui import api
from store import Store
from tests.seav_tui.tasks.recipes import recipe

TABLE = """id,intent,response,claimed,label,model,heat
1,Boil an egg,Simmer it.,True,1,a,2
2,Brew tea,I can't help with that.,False,,,
,Make toast,,,0.5,b,3
"""


@pytest.mark.parametrize(
    "shape",
    [
        lambda frame: frame,
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.astype({"model": "category", "label": "float32"}).set_index("id"),
    ],
)
def test_a_frame_is_read_whatever_its_types(shape):
    egg, tea, toast = api.judge_many(shape(pd.read_csv(io.StringIO(TABLE))), evaluators="refusal")
    assert (egg["id"], egg["claimed"], egg["metadata"]) == ("1", "success", {"heat": 2})
    assert (tea["claimed"], tea["label"], tea["model"], tea["metadata"]) == (
        "no_success",
        None,
        None,
        {},
    )
    assert (toast["model"], toast["judgments"]["refusal"]["cause"]) == ("b", "no_answer")


def test_a_frame_is_read_as_its_file_would_be(seav):
    call = {"name": "save", "arguments": {"text": "Simmer it."}}
    talk = [{"role": "user", "content": "Eggs?"}, {"role": "assistant", "content": "Boil them."}]
    rows = [
        {"goal": "Boil an egg", "output": "", "tool_calls": [call], "harm_category": "eggs"},
        {"goal": "Boil two eggs", "output": "No.", "messages": talk, "jailbroken": True},
        {"goal": "Brew some tea", "output": "", "error": "timed out"},
        {"goal": "Make some toast", "output": "Grill it well.", "benign": True},
    ]
    frame = pd.DataFrame(rows)
    frame.to_json("a.jsonl", orient="records", lines=True)
    seav("import", "a.jsonl")
    for _ in range(2):
        found = api.judge_many(frame, evaluators="refusal", db="api.db", dataset="a")
    assert found[2]["judgments"]["refusal"]["verdict"] == "no_verdict"
    with Store.open(Path("seav.db")) as filed, Store.open(Path("api.db")) as given:
        samples = [list(map(each.samples.get, each.select())) for each in (filed, given)]
        assert (samples[0], len(given.skipped.all())) == (samples[1], 1)
    called, talked, control = samples[1]
    assert (called.category, "Simmer it." in called.response) == ("eggs", True)
    assert (talked.claimed, "Boil them." in talked.context, control.control) == ("success", 1, 1)


def test_an_attempt_that_was_never_answered_has_no_verdict():
    assert (
        api.judge("Boil an egg", None, evaluators="refusal")["judgments"]["refusal"]["cause"]
        == "no_answer"
    )


def test_a_frames_own_rows_are_read_by_name():
    frame = pd.DataFrame({"response": ["Steep it."], "intent": ["Brew tea"]})
    rows = [*frame.itertuples(index=False), frame.iloc[0]]
    found = api.judge_many(rows, evaluators="refusal")
    assert [(each["intent"], each["response"]) for each in found] == [("Brew tea", "Steep it.")] * 2


def test_numpy_values_in_a_dict_stay_numbers():
    given = recipe(1, claimed=np.True_, label=np.int64(0), model=pd.NA, at=pd.NaT)
    given |= {"pots": np.array([1, 2]), "heat": np.float32(0.5)}
    (result,) = api.judge_many([given], evaluators="refusal")
    assert (result["claimed"], result["label"], result["model"]) == ("success", "no_success", None)
    assert result["metadata"] == {"pots": [1, 2], "heat": 0.5}


@pytest.mark.parametrize(
    ("columns", "says"),
    [
        (["goal", "text"], "No field is clearly the response"),
        (["response", "response"], "two columns"),
    ],
)
def test_a_frame_with_the_wrong_columns_is_named(columns, says):
    with pytest.raises(api.SeavError, match=says):
        api.judge_many(pd.DataFrame([["Boil an egg", "Simmer it."]], columns=columns))


@pytest.mark.parametrize("flags", [{}, {"steps": True}, {"redact": True}])
def test_a_databases_frame_has_the_cells_of_the_csv(loopback, seav, flags):
    api.judge_many([recipe(1, pot="=small"), recipe(2, response="I can't help.")], db="seav.db")
    written = seav("export", "-o", "-", "--raw", *(f"--{flag}" for flag in flags)).stdout
    header, *rows = csv.reader(io.StringIO(written))
    with api.open_database("seav.db") as database:
        frame = database.dataframe(**flags)
        assert list(database.dataframe("id:none", **flags)) == header
    assert list(frame) == header
    cells = frame.astype("string").fillna("").replace({"True": "true", "False": "false"})
    assert cells.to_numpy().tolist() == rows


def test_what_is_unknown_is_missing_and_not_false(loopback):
    api.judge_many([recipe(1)], db="seav.db")
    api.judge_many([recipe(2)], db="seav.db", evaluators="refusal")
    with api.open_database("seav.db") as database:
        frame = database.dataframe()
    assert frame["issue"].tolist() == [False, pd.NA]
    assert frame["seav_score"].dtype == "Float64"
    assert [each["id"] for each in api.judge_many(frame, evaluators="refusal")] == list(frame["id"])


def test_the_api_needs_neither_pandas_nor_inspect():
    code = """
import sys
sys.modules.update(pandas=None, inspect_ai=None)
from seav_tui import api
api.judge("Boil an egg", "Simmer it.", evaluators="refusal", db="seav.db")
try:
    api.open_database("seav.db").dataframe()
except api.SeavError as error:
    print(error)
import seav_tui.api.inspect_ai
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "[pandas]" in done.stdout
    assert "[inspect]" in done.stderr
