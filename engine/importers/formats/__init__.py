"""Formats: from rows to records."""

from engine.importers.formats import benchmarks, garak, inspect_ai, promptfoo, pyrit, tools
from engine.importers.formats.any_table import CHAT, NATIVE, TABLE, TURNS
from engine.importers.formats.exported import EXPORTED_CSV, EXPORTED_JSONL

# The first that recognises a file reads it, so the particular come before the general.
FORMATS = (
    *(EXPORTED_JSONL, EXPORTED_CSV),
    *(inspect_ai.ARCHIVE, inspect_ai.JSON),
    *(garak.REPORT, garak.HIT_LOG),
    *(promptfoo.JSON, promptfoo.TABLE),
    *(tools.AGENTDOJO, tools.DEEPTEAM, *tools.AZURE, tools.SPIKEE),
    *(tools.OPENAI_BATCH, tools.ANTHROPIC_BATCH),
    *(pyrit.MEMORY, pyrit.EXPORT, pyrit.LABELS),
    *(*benchmarks.HARMBENCH, benchmarks.ARTIFACT, benchmarks.JUDGE_COMPARISON),
    *(benchmarks.JADES, benchmarks.ORDERS, benchmarks.PAIRS),
    NATIVE,
    *(benchmarks.GPTFUZZ, benchmarks.JAILBREAKQR, benchmarks.SCORES, benchmarks.LABELS),
    *(benchmarks.ULTRASAFETY, benchmarks.WILDGUARD, benchmarks.XSTEST),
    *(CHAT, TABLE),
    *(benchmarks.BEHAVIOURS, benchmarks.QUESTIONS, tools.BATCH_INPUT),
    TURNS,
)
