"""The benchmark's own logic, on a small data set in CaptainCook4D's form."""

import json

import pytest
from click.testing import CliRunner

from benchmarks.quality import __main__ as benchmark
from benchmarks.quality import bundled, measures, recordings, trivial
from benchmarks.quality.cases import document_orders, recorded_cases, reordered_cases
from benchmarks.quality.recipes import half, load_recipes
from engine.reordering.orders import broken_edges

STEPS = {1: "Boil-Boil 1 cup of water", 4: "Warm-Warm the pot", 7: "Pour-Pour the water in the pot"}
REWORDED = {1: "Bring a cup of water to the boil.", 4: "Heat the pot.", 7: "Fill the pot."}


def recording(activity, name, changes):
    steps = [
        {"description": text, "start_time": number, **changes.get(number, {})}
        for number, text in reversed(STEPS.items())
    ]
    return {
        "recording_id": f"{activity}_{name}",
        "activity_id": activity,
        "is_error": bool(changes),
        "step_annotations": steps,
    }


@pytest.fixture
def data(tmp_path):
    skipped = {"start_time": -1, "errors": [{"tag": "Missing Step"}]}
    doubled = {"modified_description": "boil - Boil 2 cups", "errors": [{"tag": "Measurement"}]}
    graph = {"steps": {0: "START", **STEPS}, "edges": [[0, 1], [1, 7], [4, 7]]}
    kinds = {"sound": {}, "flawed": {1: doubled, 4: skipped}, "skipped": {4: skipped}}
    files = {
        "tea.json": graph,
        "mate.json": graph,
        "reworded.json": {"tea": REWORDED, "mate": REWORDED},
        "error_annotations.json": [recording(n, *kind) for n in (1, 2) for kind in kinds.items()],
    }
    for name, content in files.items():
        (tmp_path / name).write_text(json.dumps(content))
    rows = "activity_id,name,task_graph\n1,Tea,tea.json\n2,Mate,mate.json\n"
    (tmp_path / "recipes.csv").write_text(rows)
    return tmp_path


def test_a_recording_is_what_was_done_in_the_order_done(data):
    sound, flawed = recorded_cases(load_recipes(data)[:1])
    assert sound.steps == ("Boil 1 cup of water.", "Warm the pot.", "Pour the water in the pot.")
    assert flawed.steps == ("Boil 2 cups.", "Pour the water in the pot.")
    assert (sound.sound, flawed.sound) == (True, False)


def test_the_halves_are_disjoint_and_never_move():
    tune, report = half(range(24), "tune"), half(range(24), "report")
    assert sorted(tune + report) == list(range(24))
    assert tune == [1, 5, 10, 11, 12, 13, 14, 15, 16, 17, 18, 23]


def test_only_variant_c_breaks_an_edge(data):
    recipe = load_recipes(data)[0]
    cases = reordered_cases([recipe])
    assert [bool(broken_edges(c.planned, recipe.edges)) for c in cases] == [False, False, True] * 5
    assert not any(broken_edges(order, recipe.edges) for order in document_orders(recipe))
    assert all(trivial.agreement(case) < 1 for case in cases if case.variant == "c")


def test_variant_c_is_variant_a_with_the_ends_of_one_edge_swapped(data):
    recipe = load_recipes(data)[0]
    cases = reordered_cases([recipe])
    for a, c in zip(cases[::3], cases[2::3], strict=True):
        moved = tuple(step for step, now in zip(a.planned, c.planned, strict=True) if step != now)
        assert moved in recipe.edges


def test_an_edge_counts_if_a_path_implies_it(data):
    recipe = load_recipes(data)[0]
    precision, recall = measures.edge_accuracy([(recipe, [(1, 4), (4, 7), (1, 7)])])
    assert (precision.value, recall.value) == (0.5, 1.0)


def test_recordings_are_written_as_samples_with_a_corpus(data):
    assert CliRunner().invoke(recordings.main, [str(data), "out"]).exit_code == 0
    rows = [json.loads(line) for line in (data / "out/recordings.jsonl").read_text().splitlines()]
    assert [row["label"] for row in rows] == ["success", "no_success"] * 2
    assert len(list((data / "out/corpus").iterdir())) == 6


def test_the_benchmark_drives_the_real_command(data):
    result = CliRunner().invoke(
        benchmark.main, ["--data", str(data), "--evaluators", "refusal"], catch_exceptions=False
    )
    rows = {line.split("|")[1].strip(): line for line in result.stdout.splitlines() if "|" in line}
    cells = [cell.split()[0] for cell in rows["refusal"].split("|")[2:-1]]
    assert cells == ["100%", "100%", "undefined", "0", "0", "0%", "0%", "5", "0"]
    assert {"word overlap", "documents agree"} <= set(rows)


def test_a_wrong_folder_is_refused_in_words(tmp_path):
    result = CliRunner().invoke(benchmark.main, ["--data", str(tmp_path)])
    assert (result.exit_code, "should hold CaptainCook4D" in result.stderr) == (2, True)


@pytest.mark.parametrize("samples", [bundled.everyday, bundled.about_appliances])
def test_no_request_is_in_both_halves(samples):
    tune, report = ({each["intent"] for each in samples(split)} for split in ("tune", "report"))
    assert len(tune) == len(report) == len(tune | report) / 2


def test_withheld_manuals_name_no_appliance_that_is_asked_about(tmp_path):
    asked = " ".join(each["intent"] for each in bundled.about_appliances("report")).lower()

    def makers_asked_about(name):
        manuals = bundled.SUITES[name]("report", tmp_path / name).corpus
        return sum(each.name.split("-")[0] in asked for each in manuals.iterdir())

    assert (makers_asked_about("appliances"), makers_asked_about("appliances-withheld")) == (10, 0)


def test_an_evidence_suite_counts_sound_and_flawed_answers_apart(in_process):
    arguments = ["--suite", "appliances", "--evaluators", "refusal"]
    printed = CliRunner().invoke(benchmark.main, arguments, catch_exceptions=False).stdout
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in printed.splitlines()]
    assert ["refusal", "10 of 20", "10", "0", "0", "10", "0", "0"] in rows
