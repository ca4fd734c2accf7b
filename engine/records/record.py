"""The unit that is imported, shown and exported."""

from dataclasses import dataclass

from engine.records.columns import Column
from engine.records.judgments import Judgment
from engine.records.labels import Label, Membership, reviewed_grade
from engine.records.samples import Grade, Sample


@dataclass(frozen=True, slots=True)
class Record:
    """A sample with all that is known of it: what an import reads and an export writes."""

    sample: Sample
    labels: tuple[Label, ...] = ()
    judgments: tuple[tuple[Column, Judgment], ...] = ()
    draws: tuple[Membership, ...] = ()


def reference_label(record: Record) -> Grade | None:
    """What accuracy is measured against: a reviewer's label, else the imported one."""
    return reviewed_grade(record.labels) or record.sample.label
