"""How far people agree with each other, on samples and on the stages that they audited."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from engine.analysis.accuracy import Confusion
from engine.analysis.intervals import Estimate, Rate, percentiles, proportion, resampled
from engine.analysis.table import Ints, Table
from engine.records import Grade, Label, Origin

_FILE_LABELLER = "(file)"
Answers = Mapping[int, Mapping[str, bool]]
"""Yes or no, by the sample's key and then by the labeller."""


class Agreement:
    """How far the labellers of some answers agree, on the samples that two or more answered."""

    def __init__(self, answers: Answers) -> None:
        shared = [given for given in answers.values() if len(given) > 1]
        self.shared = len(shared)
        self.labellers = dict(Counter(name for given in answers.values() for name in given))
        """How many samples each labeller answered."""
        self.alpha = _krippendorff(Counter((sum(given.values()), len(given)) for given in shared))
        cells: dict[tuple[str, str], Counter[tuple[bool, bool]]] = defaultdict(Counter)
        for given in shared:
            for first, second in combinations(sorted(given), 2):
                cells[first, second][given[first], given[second]] += 1
        self.pairs = {
            pair: Confusion(of[True, True], of[True, False], of[False, False], of[False, True])
            for pair, of in sorted(cells.items())
        }


@dataclass(frozen=True, slots=True)
class StageAudit:
    """The reviewers' marks of one stage of one column."""

    column: str
    stage: str
    right: Rate
    """How often the stage was right, by the majority on each sample. A tie is left out."""
    agreement: Agreement


def grade_agreement(
    table: Table, labels: Iterable[tuple[int, Label]], *, drop_partial: bool = False
) -> Agreement:
    """The agreement of each labeller's latest grade, rulings aside. `labels` go with their
    samples' keys. A file that names no labeller counts as one."""
    answers: dict[int, dict[str, bool]] = defaultdict(dict)
    named_in_file = set()
    for key, label in labels:
        if label.grade and label.origin is not Origin.RULING:
            answers[key][label.labeller] = label.grade.positive
            if drop_partial and label.grade is Grade.PARTIAL:
                del answers[key][label.labeller]
            if label.origin is Origin.IMPORTED:
                named_in_file.add(key)
    imported = table.imported_label.without_partial() if drop_partial else table.imported_label
    keys, positive = table.keys[imported.known].tolist(), imported.positive[imported.known].tolist()
    for key, answer in zip(keys, positive, strict=True):
        if key not in named_in_file:
            answers[key][_FILE_LABELLER] = answer
    return Agreement(answers)


def stage_audits(labels: Iterable[tuple[int, Label]]) -> list[StageAudit]:
    """For each column and stage that was marked: how often it was right, and who agreed."""
    marks: dict[tuple[str, str], dict[int, dict[str, bool]]] = defaultdict(dict)
    for key, label in labels:
        if label.column and label.stage and label.stage_right is not None:
            marks[label.column, label.stage].setdefault(key, {})[label.labeller] = label.stage_right
    audits = []
    for (column, stage), answers in marks.items():
        leads = [2 * sum(given.values()) - len(given) for given in answers.values()]
        right = proportion(sum(lead > 0 for lead in leads), sum(lead != 0 for lead in leads))
        audits.append(StageAudit(column, stage, right, Agreement(answers)))
    return audits


def _krippendorff(kinds: Counter[tuple[int, int]]) -> Estimate:
    """Krippendorff's α with a bootstrap interval, from how many samples have each number of yeses
    and of answers."""
    if not kinds:
        return Estimate()
    yes, given = np.array(list(kinds)).T
    disagreement = yes * (given - yes) / (given - 1)

    def alpha(times: Ints) -> float:
        yeses, total = float(times @ yes), float(times @ given)
        expected = yeses * (total - yeses)
        return 1 - (total - 1) * float(times @ disagreement) / expected if expected else np.nan

    counts = np.array(list(kinds.values()))
    if np.isnan(value := alpha(counts)):
        return Estimate()
    alphas = [alpha(times) for batch in resampled(counts) for times in batch]
    interval = percentiles(np.array(alphas), value)
    # Without one disagreement to resample, a bootstrap has no width, and so says nothing.
    return Estimate(value, interval if interval and interval[0] < interval[1] else None)
