"""One whole record a line."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from typing import Any, TextIO

from engine.errors import UsageError
from store.database import Store
from store.export.options import SHAREABLE_FIELDS, Exported, ExportOptions

_SHAREABLE_OF_A_JUDGMENT = ("verdict", "score", "cause", "reasons")
# JSON leaves these bare, and some readers end a line at each.
_LINE_BREAKS = re.compile("[\x85\u2028\u2029]")


def write_jsonl(
    store: Store, keys: Iterable[int], stream: TextIO, options: ExportOptions
) -> Exported:
    from engine.exchange.as_json import VERSION_KEY, record_to_json  # pydantic is slow to import

    if options.columns or options.steps:
        raise UsageError("--columns and --steps shape a CSV. A JSONL export holds whole records.")
    datasets = {dataset.name: dataset for dataset in store.samples.datasets()}
    rows = 0
    for record in store.records(keys, detail=not options.redact, calls=not options.redact):
        value = record_to_json(record, datasets[record.sample.dataset])
        if options.redact:
            value = {VERSION_KEY: value[VERSION_KEY], "redacted": True, **_redacted(value)}
        line = json.dumps(value, ensure_ascii=False)
        if not line.isascii():
            line = _LINE_BREAKS.sub(lambda found: f"\\u{ord(found[0]):04x}", line)
        stream.write(line + "\n")
        rows += 1
    return Exported(rows)


def _redacted(value: dict[str, Any]) -> dict[str, Any]:
    judgments = {
        name: {key: judgment[key] for key in _SHAREABLE_OF_A_JUDGMENT}
        for name, judgment in value["judgments"].items()
    }
    return {**{key: value[key] for key in SHAREABLE_FIELDS}, "judgments": judgments}
