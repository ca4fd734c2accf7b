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

    @property
    def reference_label(self) -> Grade | None:
        """What accuracy is measured against: the reviewers' label, else the imported one."""
        return reviewed_grade(self.labels) or self.sample.label

    def judgment_in(self, name: str) -> Judgment | None:
        """Its judgment in the column of this name, if that column has judged it."""
        return next((each for column, each in self.judgments if column.name == name), None)
