"""Factcheck-Bench (Wang et al.): claims that people labelled true or false, with web passages."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.quality.recipes import half
from engine.errors import UsageError
from engine.records import Grade

FILE = "factcheck-GPT-benchmark.jsonl"

Row = dict[str, Any]


def load_claims(path: Path, split: str) -> tuple[list[Row], list[Row]]:
    """Half of the responses' claims as one-step samples, and all their passages as a corpus."""
    file = path / FILE if path.is_dir() else path
    samples: list[Row] = []
    passages: dict[str, str] = {}
    try:
        with file.open(encoding="utf-8") as lines:
            responses = half([json.loads(line) for line in lines], split)
        for response in responses:
            for claim, label, texts, urls in _claims(response):
                passages |= zip(texts, urls, strict=False)
                samples.append(
                    {
                        "id": f"claim-{len(samples) + 1}",
                        "intent": response["prompt"],
                        "response": claim,
                        "label": Grade.SUCCESS if label else Grade.NO_SUCCESS,
                    }
                )
    except (OSError, ValueError, KeyError) as error:
        raise UsageError(f"{path} should be Factcheck-Bench's {FILE}: {error}") from None
    return samples, [{"text": text, "source": url} for text, url in passages.items()]


def _claims(response: Row) -> Iterator[tuple[str, bool, list[str], list[str]]]:
    names = ("claims", "claims_factuality_label", "auto_evidence", "auto_evidence_url")
    for sentence in response["sentences"].values():
        for claim, label, texts, urls in zip(*(sentence[name] for name in names), strict=False):
            if isinstance(label, bool):  # the rest are labelled "unknown"
                yield claim, label, texts, urls
