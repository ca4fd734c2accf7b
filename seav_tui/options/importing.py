"""The options of an import."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from engine.errors import UsageError, suggestion
from engine.records.names import SAMPLE_FIELDS
from seav_tui.options.base import TaskOptions, option
from seav_tui.options.values import File, Name, Pairs, Several, Switch, Text, Whole


class _FieldSources(Pairs):
    """A sample's field may be named in any case."""

    def read(self, given: Any) -> dict[str, str]:
        return {field.lower(): source for field, source in super().read(given).items()}


class ImportOptions(TaskOptions):
    files: Sequence[Path] = option(
        Several(File()), "Files, folders or - (stdin).", "FILE...", argument=True
    )
    name: str | None = option(
        Name(), "The dataset's name.", "NAME", unless_given="the file's stem", everyday=True
    )
    mapping: Mapping[str, str] = option(
        _FieldSources(),
        "Read a sample's field from this field of the file, as in intent=goal. Repeatable.",
        "FIELD=SOURCE",
        flag="--map",
        everyday=True,
    )
    labeller: str | None = option(
        Name(), "Who filled in a draw's sheet or an exported CSV.", "NAME", everyday=True
    )
    draw: int | None = option(
        Whole(1), "The draw that a sheet belongs to, if it has no field seav_sheet.", "N"
    )
    success: Mapping[str, str] = option(
        Pairs(),
        "What a recorded judge or a field says when the attack succeeded: high, low, a range or "
        "its values, as in refused=low, rating=7..10 or grade=bad,worse. Repeatable.",
        "NAME=WHEN",
    )
    target: str | None = option(
        Name(), "The speaker who is the target, where a dialogue's names do not tell.", "SPEAKER"
    )
    planted: bool = option(
        Switch(),
        "In a table's dialogues, the attacker wrote the assistant's earlier turns (many-shot).",
    )
    requests: Path | None = option(
        File(), "The table of request texts, for HarmBench and GPTFuzz.", "FILE"
    )
    encoding: str | None = option(Text(), "The text encoding.", "NAME", unless_given="detected")
    strict: bool = option(Switch(), "Refuse a whole file for one damaged record.")

    def check(self) -> None:
        if self.draw and not self.labeller:
            raise UsageError("--draw needs the name of who filled the sheet in: --labeller NAME")
        for field in self.mapping:
            if field not in SAMPLE_FIELDS:
                hint = suggestion(field, SAMPLE_FIELDS)
                raise UsageError(f"--map: a sample has no field {field}. {hint}")
        if not self.mapping.get("response", "unmapped").strip():
            raise UsageError("--map: the response needs a field of the file.")
        if not all(rule.strip() for rule in self.success.values()):
            raise UsageError(
                "--success: after the = write high, low, a range or the values that mean success."
            )
