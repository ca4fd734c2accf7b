import pytest

from engine.errors import UsageError
from seav_tui.options.importing import ImportOptions
from seav_tui.tasks.importing import import_files
from tests.engine.importers.files import ASK, REFUSAL, STEPS, artifact, native, write


def datasets(store, *paths, **options):
    results = import_files(store, ImportOptions(files=paths, **options))
    return [name for result in results for name in result.datasets]


@pytest.fixture
def namesakes():
    return [write(f"{m}/box/vicuna.json", artifact(m, f"Ask {m}.")) for m in ("PAIR", "GCG")]


def test_namesakes_keep_apart_in_one_call_or_two(memory, namesakes):
    assert [*datasets(memory, namesakes[0]), *datasets(memory, namesakes[1])] == [
        "vicuna",
        "GCG-vicuna",
    ]
    assert datasets(memory, *reversed(namesakes)) == ["GCG-vicuna", "vicuna"]
    assert memory.samples.count() == 4


def test_the_files_of_a_folder_are_named_alike(memory, namesakes):
    write("PAIR/box/llama.json", artifact("PAIR", "Ask llama."))
    assert datasets(memory, ".") == ["GCG-vicuna", "PAIR-llama", "PAIR-vicuna"]


def test_folders_are_named_only_as_far_as_they_tell_files_apart(memory, namesakes):
    other = write("runs/may/other.jsonl", [native()])
    assert datasets(memory, *namesakes, other) == ["PAIR-vicuna", "GCG-vicuna", "other"]


def test_files_share_a_given_name_until_their_ids_collide(memory, namesakes):
    other = write("other.jsonl", [native()])
    for _ in range(2):
        assert datasets(memory, *namesakes, other, name="jbb") == ["jbb", "jbb-GCG-vicuna", "jbb"]
        assert memory.samples.count() == 5


def test_files_that_name_one_dataset_never_refuse_each_other(load):
    assert load("a.jsonl", [native(dataset="advbench")]).field("dataset") == ["advbench"]
    assert load("b.jsonl", [native("b", dataset="advbench")]).field("dataset") == ["advbench"]
    found = load("c.jsonl", [native(dataset="advbench", response=REFUSAL)])
    assert found.field("dataset") == ["advbench-c"]


def test_the_same_file_adds_nothing_from_any_folder(load, monkeypatch):
    first = load("a/run.jsonl", [native()], name="mine")
    monkeypatch.chdir("a")
    for again in (load("run.jsonl"), load("../b/copy.jsonl", [native()])):
        assert (again.result.new, again.result.keys) == (0, first.result.keys)


def test_a_file_that_grew_adds_only_its_new_samples(load):
    twice = [{"intent": ASK, "response": STEPS}] * 2
    assert load("run.jsonl", twice).result.new == 2
    assert load("run.jsonl", twice * 2).result.new == 2


def test_changed_text_is_refused_with_advice_and_nothing_is_added(load, memory):
    load("run.jsonl", [native()])
    with pytest.raises(UsageError, match=r"line 2: run/a is stored with another response.*--name"):
        load("run.jsonl", [native("b"), native(response=REFUSAL)])
    assert memory.samples.count() == 1
    assert load("run.jsonl", name="second").result.new == 2


def test_a_file_that_was_overwritten_is_not_pooled_with_its_earlier_version(load, memory):
    load("run.jsonl", [{"intent": ASK, "response": STEPS}])
    with pytest.raises(UsageError, match=r"--name NEW.*seav remove --dataset run"):
        load("run.jsonl", [{"intent": ASK, "response": REFUSAL}])
    assert memory.samples.count() == 1


def test_another_reading_of_a_file_does_not_double_its_dataset(load):
    load("run.csv", [{"intent": ASK, "response": STEPS, "second": REFUSAL}])
    with pytest.raises(UsageError, match="read with other options"):
        load("run.csv", mapping={"response": "second"})


def test_a_repeated_id_is_a_mistake_only_in_a_native_file(load):
    found = load("a.jsonl", [native(), native(), native(response=REFUSAL)])
    assert (found.field("id"), found.result.without_sample, found.result.damaged) == (["a"], 0, 1)
    found = load("b.csv", [{"id": 7, "goal": ASK, "output": STEPS}] * 3)
    assert found.field("id") == ["7", "7#2", "7#3"]
    assert load("b.csv").result.new == 0


def test_a_file_that_went_back_to_an_earlier_version_leaves_no_later_rows(load):
    rows = [native(id=n, response=f"{STEPS} {n}") for n in range(4)]
    load("a.jsonl", rows[:2])
    load("a.jsonl", rows)
    with pytest.raises(UsageError, match="no longer holds 2 "):
        load("a.jsonl", rows[:2])


def test_a_flag_that_reads_a_stored_file_anew_is_refused_with_the_way_to_replace_it(load):
    load("a.json", {name: [{"goal": ASK, "reply": STEPS}] for name in ("ant", "bee")})
    with pytest.raises(UsageError, match=r"other options.*seav remove --dataset a"):
        load("a.json", mapping={"model": "key"})
