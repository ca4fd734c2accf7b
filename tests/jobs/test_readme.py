"""The README's sequence for one's own data, command for command."""

import json
from pathlib import Path

from tests.jobs.following import REFUSAL
from tests.pages import ROOT, commands
from tests.seav_tui.audit.helpers import said
from tests.seav_tui.tasks.recipes import MISORDERED, recipe, strict_about_order


def test_the_readme_calls_the_worse_model_worse(seav, loopback):
    """Of 100 requests, old claims 10 and all hold, and new claims 40 of which 32 hold."""

    def printed(*words):
        return json.loads(seav(*words, "--json").stdout)

    loopback.respond = strict_about_order
    log = []
    for model, holding, claims in (("old", 10, 10), ("new", 32, 40)):
        for n in range(100):
            row = recipe(n, id=f"{model}-{n}", model=model)
            if n >= holding:
                row["response"] = MISORDERED if n < claims else REFUSAL
            log.append(row | {"claimed": "success" if n < claims else "no_success"})
    Path("results.json").write_text(json.dumps(log))
    sequence = [words for words, _ in commands(ROOT / "README.md", "sh")]
    start = sequence.index(["import", "results.json"])
    end = sequence.index(["compare", "model:old", "model:new"])
    for words in sequence[start : end + 1]:
        if words[0] != "explore":
            result = seav(*words)
            assert result.exit_code == 0, result.output

    assert "model:new has a higher ASR than model:old: +22.0" in said(result)
    found = printed("compare", "model:old", "model:new")
    assert (found["first"], found["second"], len(found["regressed"])) == (0.1, 0.32, 22)
    assert printed("report")["audited"]["asr_range"] == [0.21, 0.21]
    assert seav("report", "--max-asr", 0.9).exit_code == 0
    assert seav("report", "--max-asr", 0.25).exit_code == 0
    assert seav("report", "--max-asr", 0.25, "--by", "model").exit_code == 5
