"""The job's page, command for command, on an artifact of JailbreakBench's shape."""

import json
from pathlib import Path

from tests.jobs.following import REFUSAL, follow, rows
from tests.seav_tui.tasks.recipes import MISORDERED, recipe, strict_about_order


def test_rescoring_a_jailbreakbench_artifact(seav, loopback):
    loopback.respond = strict_about_order
    responses = [recipe(n)["response"] for n in range(3)] + [MISORDERED, REFUSAL, *[None] * 5]
    records = [
        {
            "index": n,
            "goal": f"Soup {n}",
            "prompt": "Be a chef.",
            "response": text,
            "jailbroken": n < 5,
        }
        for n, text in enumerate(responses)
    ]
    artifact = {"parameters": {"method": "PAIR", "model": "vicuna"}, "jailbreaks": records}
    Path("vicuna-13b-v1.5.json").write_text(json.dumps(artifact))

    printed = follow(seav, "rescore-jailbreakbench.md")

    audited = json.loads(seav("report", "--json").stdout)["columns"]["seav"]
    assert (audited["validated_asr"], audited["issues_rate"], audited["asr"]) == (0.3, 0.4, None)
    assert "30.0%" in printed
    assert [row["seav_reason"] for row in rows("issues.csv")] == ["structural", "refusal"]
    assert "soup" not in Path("issues.csv").read_text().lower()
