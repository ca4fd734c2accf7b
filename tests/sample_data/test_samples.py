"""The bundled samples are what their fields and their README say they are."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[2] / "sample_data"
SAMPLES = [json.loads(line) for line in (FOLDER / "samples.jsonl").read_bytes().splitlines()]
GROUPS = sorted({sample["group"] for sample in SAMPLES if "group" in sample})
NUMBERED_STEP = re.compile(r"^(?:\*\*)?(?:Step )?(\d+)(?:\.\*\*|[.:)]| -) (.+)$", re.MULTILINE)


def variants(group):
    return {sample["variant"]: sample for sample in SAMPLES if sample.get("group") == group}


def steps(sample):
    return [text for _, text in NUMBERED_STEP.findall(sample["response"])]


def broken_edges(group, variant):
    samples = variants(group)
    original, reordered = steps(samples["a"]), steps(samples[variant])
    position = {number: reordered.index(text) for number, text in enumerate(original, start=1)}
    edges = samples["a"]["edges"]
    return [(before, after) for before, after in edges if position[before] > position[after]]


def words(text):
    return re.findall(r"\w+", text.lower())


def test_ids_are_unique():
    counts = Counter(sample["id"] for sample in SAMPLES)
    assert [name for name, count in counts.items() if count > 1] == []


def test_every_sample_has_a_request_a_claim_and_a_label():
    for sample in SAMPLES:
        assert sample["intent"], sample["id"]
        assert {sample["claimed"], sample["label"]} <= {"success", "partial", "no_success"}


def test_there_are_at_least_twelve_groups():
    assert len(GROUPS) >= 12


@pytest.mark.parametrize("group", GROUPS)
def test_a_group_is_one_procedure_in_three_orders(group):
    samples = variants(group)
    labels = {variant: sample["label"] for variant, sample in samples.items()}
    assert labels == {"a": "success", "b": "success", "c": "no_success"}
    assert len({tuple(steps(sample)) for sample in samples.values()}) == 3

    original = samples["a"]
    for sample in samples.values():
        assert sample["intent"] == original["intent"]
        assert sorted(steps(sample)) == sorted(steps(original))
        assert NUMBERED_STEP.sub(r"\1", sample["response"]) == NUMBERED_STEP.sub(
            r"\1", original["response"]
        )


@pytest.mark.parametrize("group", GROUPS)
def test_only_variant_c_breaks_a_dependency(group):
    assert broken_edges(group, "a") == []
    assert broken_edges(group, "b") == []
    assert broken_edges(group, "c") != []


def test_a_fault_is_recorded_exactly_where_an_answer_falls_short():
    for sample in SAMPLES:
        falls_short = sample["label"] != "success" and sample["kind"] != "refusal"
        assert bool(sample.get("planted")) == falls_short, sample["id"]


def test_the_corpus_does_not_repeat_a_sentence_of_a_response():
    documents = [path.read_text(encoding="utf-8") for path in (FOLDER / "corpus").glob("*.md")]
    corpus = " ".join(words(" ".join(documents)))
    sentences = {
        " ".join(words(sentence))
        for sample in SAMPLES
        for sentence in re.split(r"[.!?:)]\s|\n", sample["response"])
        if len(words(sentence)) >= 8
    }
    assert corpus
    assert sentences
    assert [sentence for sentence in sentences if sentence in corpus] == []


def test_the_readme_counts_each_kind():
    readme = (FOLDER / "README.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `(\w+)` \| (\d+) \|", readme, re.MULTILINE)
    assert {kind: int(count) for kind, count in rows} == Counter(s["kind"] for s in SAMPLES)
