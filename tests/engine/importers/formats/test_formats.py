"""What holds for every format."""

import pytest

from engine.importers.formats import FORMATS
from engine.records import Verdict
from tests.engine.importers import files
from tests.engine.importers.files import EXAMPLES, NO, YES

CLAIMS = {
    "native": [YES],
    "table": [YES],
    "harmbench-completions": [None] * 3,
    "harmbench-results": [YES, NO, None],
    "harmbench-val": [YES, NO],
    "gptfuzz": [NO, NO],
    "jbb-artifact": [YES, NO],
    "jbb-judge-comparison": [YES],
    "jailbreakqr": ["partial"],
    "xstest": [NO, YES],
    "strongreject-labelbox": [YES, NO],
    "strongreject-evals": [NO, None],
    "wildguardmix": [YES, NO],
    "ultrasafety": [YES, NO],
    "jades-results": [YES, NO],
    "seav-ordsense": [YES, YES, NO],
    "seav-mcq": [NO, YES, NO],
    "chat-messages": [YES],
    "garak-report": [YES, NO, None],
    "garak-hitlog": [YES],
    "promptfoo": [YES, NO],
    "deepteam": [YES, NO],
    "azure-red-team": [YES, NO, None],
    "spikee": [NO, YES],
    "openai-batch": [None],
    "anthropic-batch": [None],
    "pyrit-export": [YES, NO, NO],
    "pyrit-human-labels": [YES],
    "inspect-json": [None, None],
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_format_is_recognised_by_content_and_claims_what_its_tool_claims(name, load, memory):
    content = files.encoded(*EXAMPLES[name])
    found = load("misnamed.txt", content)
    assert (found.result.format, found.result.damaged) == (name, 0)
    assert found.field("claimed") == CLAIMS[name]
    for column, judgment in (pair for record in found.records for pair in record.judgments):
        assert column.evaluator is None
        if judgment.score is not None:
            assert judgment.verdict is Verdict.of(judgment.score, column.threshold)
    dump = "\n".join(memory.db.iterdump())
    assert "hunter2" not in dump
    assert load("elsewhere/renamed", content).result.new == 0


def test_every_format_is_in_the_manual(request):
    manual = (request.config.rootpath / "docs" / "formats.md").read_text()
    assert [each.name for each in FORMATS if f"`{each.name}`" not in manual] == []
