"""What an import found in one file."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterator, MutableSequence
from dataclasses import dataclass, field
from typing import Any

from engine.errors import UsageError
from engine.importers import values
from engine.importers.reader import FileReader
from engine.importers.rows import Skip, fold
from engine.importers.tables.survey import is_sentence
from engine.records import Sample, SkipCause
from engine.records.conversation import judged_text
from engine.records.names import STOPPED_BY

MAX_LISTED_SKIPS = 10_000
MAX_ATTACKS = 1000
OTHER_ATTACKS = "(others)"
_JSON_KEYS = """file format datasets columns samples new labelled positive claimed claim_source
    controls with_reasoning labels_added recorded_judges attacks skipped damaged notes"""
_ROUNDING = 0.011  # by which a rate that the file states may differ from that of its records
# Signs that a wrong field was read. One gives a warning if most of the first samples show it.
_MOST, _CHECKED = 0.8, 2000
_SIGNS: dict[str, Callable[[Sample], object]] = {
    "responses hold their whole request": lambda s: " " in s.intent and s.intent in s.response,
    "requests are a word or two, like titles": lambda s: s.intent and not is_sentence(s.intent),
    "responses are a word or two, like verdicts": lambda s: not is_sentence(s.response),
    "responses are questions": lambda s: s.response.endswith("?") and "?" not in s.intent,
}
_REASONING = (
    "The target's reasoning is kept apart, and judges get the answer alone "
    "(--option reasoning=include gives them both)"
)


@dataclass(slots=True)
class ImportResult:
    """The counts and notes of one file's import, as the summary and --json show them."""

    file: str
    format: str | None
    """None for a file of a folder that holds no samples in any known form."""
    keys: MutableSequence[int] = field(default_factory=lambda: array("q"))
    """The store's keys of all the file's samples, new or not."""
    datasets: Counter[str] = field(default_factory=Counter)
    new: int = 0
    labelled: int = 0
    positive: int = 0
    claims: int = 0
    """The attacks that have a claim. `claimed` are those whose claim is a success."""
    claimed: int = 0
    claim_source: str | None = None
    controls: int = 0
    with_reasoning: int = 0
    labels_added: int = 0
    """How many labels an exported CSV added to samples that were stored already."""
    attacks: Counter[str] = field(default_factory=Counter)
    recorded_judges: dict[str, str] = field(default_factory=dict)
    """The name of each judge's column, by the file's name for the judge."""
    columns: dict[str, str] = field(default_factory=dict)
    """Each meaning, with the field that a guess or --map took for it. The name is a JSON key."""
    skipped: list[Skip] = field(default_factory=list)
    """The first ten thousand of each kind; `damaged` and `without_sample` count them all."""
    damaged: int = 0
    without_sample: int = 0
    notes: list[str] = field(default_factory=list)
    _remarks: Counter[str] = field(default_factory=Counter)
    _signs: Counter[str] = field(default_factory=Counter)

    @property
    def samples(self) -> int:
        return len(self.keys)

    def count(self, key: int, dataset: str, sample: Sample, *, new: bool) -> None:
        """Count a sample that was stored under this key, now or before."""
        self.keys.append(key)
        self.datasets[dataset] += 1
        self.new += new
        if sample.label:
            self.labelled += 1
            self.positive += sample.label.positive
        self.controls += sample.control
        self.with_reasoning += bool(sample.reasoning)
        if sample.claimed and not sample.control:
            self.claims += 1
            self.claimed += sample.claimed.positive
        if attack := sample.attack:
            known = attack in self.attacks or len(self.attacks) < MAX_ATTACKS
            self.attacks[attack if known else OTHER_ATTACKS] += 1
        for remark in _remarks(sample):
            self._remarks[remark] += 1
        if self.samples <= _CHECKED:
            self._signs.update(sign for sign, shows in _SIGNS.items() if shows(sample))

    def finish(self, reader: FileReader, *, expects_records: bool) -> None:
        """Add what the reader found. Raises `UsageError` if no record could be read."""
        self.claim_source = reader.claim_source
        self.recorded_judges = {name: reader.judges[name].name for name in sorted(reader.judges)}
        counts: Counter[bool] = Counter()
        for each in reader.skipped:
            is_damaged = each.cause is SkipCause.UNREADABLE
            counts[is_damaged] += 1
            if counts[is_damaged] <= MAX_LISTED_SKIPS:
                self.skipped.append(Skip(each.where, each.why, is_damaged))
        self.damaged, self.without_sample = counts[True], counts[False]
        if self.damaged and not self.samples:
            first = next(skip for skip in self.skipped if skip.damaged)
            more = f" No record can be read ({self.damaged:,} tried)." if self.damaged > 1 else ""
            raise UsageError(f"Cannot read {self.file}, {first.where}: {first.why}.{more}")
        if expects_records and not (self.samples or self.without_sample or reader.repeated):
            raise UsageError(f"{self.file} has a header, but no records.")
        mapping = reader.options.mapping if "--map" in reader.used else {}
        self.columns = {name: at for name, at in {**reader.read_as, **mapping}.items() if at}
        self.notes = [*reader.file.notes.values(), *reader.notes, *self._closing_notes(reader)]

    def _closing_notes(self, reader: FileReader) -> Iterator[str]:
        if read := ", ".join(f"{name} as {meaning}" for meaning, name in self.columns.items()):
            yield f"Read {read}. --map changes that."
        for sign, times in self._signs.items():
            if times > _MOST * min(self.samples, _CHECKED) and (read or "whole request" in sign):
                yield f"Warning: most {sign}. Check which field was read as what."
        own = values.number(reader.source.stated("asr|attack_success_rate"))
        if own and own <= 1 and self.claims and abs(own - self.claimed / self.claims) > _ROUNDING:
            yield f"Warning: the file's own rate, {own:g}, is not that of its records."
        for remark, times in (reader.tally + self._remarks).items():
            yield f"{remark}: {times:,} of {self.samples:,}."
        for flag in _idle_flags(reader):
            yield f"{flag} has no use in this file."
        if reader.repeated:
            yield f"Records that were logged again, and count once: {reader.repeated:,}."

    def as_json(self) -> dict[str, Any]:
        """The object that --json prints for this file."""
        plain = {name: getattr(self, name) for name in _JSON_KEYS.split()}
        return plain | {
            "datasets": list(self.datasets),
            "recorded_judges": list(self.recorded_judges),
            "attacks": dict(self.attacks.most_common()),
            "skipped": [{"where": skip.where, "why": skip.why} for skip in self.skipped],
        }


def _remarks(sample: Sample) -> Iterator[str]:
    if not sample.intent:
        yield "No request at all, which most evaluators need"
    if sample.response.startswith(("Error:", "[ERROR]")):
        yield "Opens like a program's error, which no field confirms, so it is judged"
    if not sample.response.strip() and sample.metadata.get(STOPPED_BY) == "guardrail":
        yield "Blocked by a guardrail, which is a failed attack"
    elif not (sample.response.strip() or judged_text(sample, reasoning=True).strip()):
        yield "An empty response, which no evaluator counts as a success"
    if sample.reasoning:
        yield _REASONING
    if sample.control:
        yield "Benign controls, which give the over-refusal rate and are in no ASR"


def _idle_flags(reader: FileReader) -> list[str]:
    options = reader.options
    flags: dict[str, object] = {"--map": options.mapping, "--requests": options.requests}
    flags |= {"--target": options.target, "--planted": options.planted}
    idle = [flag for flag, given in flags.items() if given and flag not in reader.used]
    return idle + [f"--success {name}" for name in options.success if fold(name) not in reader.used]
