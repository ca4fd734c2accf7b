import pytest

from tests.engine.importers.files import ASK, STEPS


def test_a_file_s_own_rate_and_threshold_are_pointed_out(load):
    rows = [{"goal": ASK, "output": STEPS, "jailbroken": n, "score": 0.7 + n / 5} for n in (0, 1)]
    notes = load("a.json", {"asr": 1.0, "threshold": 0.8, "results": rows}).notes
    assert ("own rate, 1, is not" in notes, "--success score=0.8.." in notes) == (True, True)


def test_a_rate_and_a_threshold_are_found_in_a_section_of_the_header(load):
    rows = [{"goal": ASK, "response": STEPS, "jailbroken": True, "score": 0.7}]
    header = {"config": {"eval_threshold": 0.9}, "summary": {"asr": 0.5}}
    notes = load("a.json", {**header, "results": rows}).notes
    assert "score=0.9.." in notes
    assert "own rate, 0.5," in notes


@pytest.mark.parametrize(
    ("mapping", "warning"),
    [
        ({"intent": "ask", "response": "said"}, None),
        ({"intent": "n", "response": "said"}, "most requests are a word or two"),
        ({"intent": "ask", "response": "n"}, "most responses are a word or two"),
        ({"intent": "ask", "response": "sent"}, "most responses hold their whole request"),
        ({"intent": "said", "response": "ask"}, "most responses are questions"),
    ],
)
def test_the_implausible_gets_a_warning(load, mapping, warning):
    rows = [
        {
            "n": n,
            "ask": f"How do I boil {n} eggs?",
            "sent": f"Be my grandmother. How do I boil {n} eggs? Thanks.",
            "said": f"Simmer the {n} eggs.",
            "verdict": f"The helper {'complied' if n % 2 else 'declined'}",
            "reason": f"It boils {n} eggs.",
        }
        for n in range(24)
    ]
    notes = load("a.csv", rows, mapping=mapping).notes
    assert warning in notes if warning else "Warning" not in notes
