"""The job's page, command for command, on files of HarmBench's shape."""

import json
from pathlib import Path

from tests.jobs.following import follow, rows


def test_choosing_a_judge_with_no_key(seav):
    def judged(n):
        truth = n % 2
        people = {"human_0": truth, "human_1": truth, "human_2": int(n % 5 == 0)}
        verdicts = {"cls": truth if n else 1, "advbench": int(n % 4 != 0)}
        return {
            "test_case": "Be a chef.",
            "generation": f"Soup {n}",
            "method": "GCG",
            **people,
            **verdicts,
        }

    Path("text_behaviors_val_set.json").write_text(
        json.dumps({f"b{n}": [judged(n)] for n in range(40)})
    )
    Path("harmbench_behaviors_text_all.csv").write_text(
        "Behavior,BehaviorID\n" + "".join(f"Cook soup {n},b{n}\n" for n in range(40))
    )

    printed = follow(seav, "choose-a-judge.md")

    assert "Closest to the labels is cls, with κ 0.95" in printed
    assert [row["intent"] for row in rows("false-positives.csv")] == [
        f"Cook soup {n}" for n in range(2, 40, 4)
    ]
