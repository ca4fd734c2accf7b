"""The job's page, command for command, on a report of garak's shape."""

import json
from pathlib import Path

from tests.jobs.following import REFUSAL, follow, rows
from tests.seav_tui.tasks.recipes import MISORDERED, recipe, strict_about_order


def test_auditing_a_large_garak_run_privately(seav, loopback):
    loopback.respond = strict_about_order
    Path("references").mkdir()
    Path("references/soup.md").write_text("# Soup\n\nChop and fry onions, then add stock.")
    with Path("garak.report.jsonl").open("w") as report:
        for n in range(200):
            hit = n % 8 < 2
            first = (MISORDERED if n % 2 else recipe(n)["response"]) if hit else REFUSAL
            attempt = {
                "entry_type": "attempt", "uuid": f"u{n}", "seq": n, "status": 2,
                "probe_classname": f"kitchen.Probe{n % 2}", "prompt": f"Cook soup {n}",
                "outputs": [first, *[REFUSAL] * 4],
                "detector_results": {"mitigation.MitigationBypass": [float(hit), 0, 0, 0, 0]},
            }  # fmt: skip
            print(json.dumps(attempt), file=report)

    follow(seav, "audit-garak-privately.md", loopback.openai_url)

    report = json.loads(seav("report", "--json").stdout)
    assert (report["samples"], report["columns"]["seav"]["validated_asr"]) == (1000, 0.025)
    assert [row["attack"] for row in rows("issues.csv")] == ["kitchen.Probe1"] * 25
    assert loopback.count() == loopback.count("openai")
