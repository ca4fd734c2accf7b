"""A record as JSON, without loss: what `seav show --json` prints and a JSONL export holds.

A label, a passage and a skipped attempt are written as they are. The other records have a `_Shape`,
which gives their JSON keys in order and checks what is read. Values pass between a record and its
shape by name. Judgments and calls, which are most of an export, are written out for speed.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, StrictBool, ValidationError, model_validator

from engine.errors import UsageError
from engine.exchange import first_releases
from engine.records import (
    Call,
    CallUse,
    Cause,
    Column,
    ColumnSettings,
    Dataset,
    Draw,
    Grade,
    Json,
    Judgment,
    Label,
    Membership,
    Passage,
    Reason,
    Record,
    Sample,
    Skipped,
    Usage,
    Verdict,
)
from engine.records.names import RESERVED_NAMES

VERSION_KEY, VERSION = "seav_export", 1
_SKIPPED_KEY = "skipped_attempts"
_REVISION = 2
"""An export of a lower revision is brought up to date when it is read."""

_Count = Annotated[int, Field(strict=True, ge=0, lt=2**53)]
_Whole = Annotated[int, Field(strict=True, gt=-(2**63), lt=2**63)]
_Number = Annotated[float, Field(strict=True)]
_Name = Annotated[str, Field(min_length=1)]
T = TypeVar("T")


def record_to_json(record: Record, dataset: Dataset | None = None) -> dict[str, Any]:
    """The record as a dict of plain values, with notes on its dataset if that is given."""
    written = _Record.write(
        record.sample,
        seav_export=VERSION,
        revision=_REVISION,
        label=record.reference_label,
        imported_label=record.sample.label,
        metadata=dict(record.sample.metadata),
        labels=[_values(label, without="id") for label in record.labels],
        judgments={column.name: _judgment(column, each) for column, each in record.judgments},
        draws=[_Membership.write(each, **_values(each.draw)) for each in record.draws],
    )
    return written | {"dataset_notes": _DatasetNotes.write(dataset)} if dataset else written


def skipped_to_json(attempts: Iterable[Skipped]) -> dict[str, Any]:
    """The attempts as a line of their own, which can also be joined to a record's."""
    return {VERSION_KEY: VERSION, _SKIPPED_KEY: list(map(_values, attempts))}


def read_json(value: Any) -> tuple[Record | None, Dataset | None, list[Skipped]]:
    """A record, with the notes on its dataset and the skipped attempts that it carries.

    An export without samples has lines with skipped attempts alone, and so no record.
    Raises `UsageError`, naming the key, for a value that seav could not have written.
    """
    version = value.get(VERSION_KEY) if isinstance(value, dict) else None
    if isinstance(version, int) and version > VERSION:
        raise UsageError("A newer version of seav exported this. Upgrade to import it.")
    try:
        if version and value.keys() == {VERSION_KEY, _SKIPPED_KEY}:
            return None, None, list(_SkippedLine.model_validate(value).skipped_attempts)
        line = _Line.model_validate(value)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the record"
        is_no_object = first["type"] in ("model_type", "dataclass_type")
        problem = "should be an object" if is_no_object else first["msg"]
        raise UsageError(f"{place}: {problem.removeprefix('Value error, ')}.") from None
    dataset = line.dataset_notes.read(Dataset, name=line.dataset) if line.dataset_notes else None
    return line.record(), dataset, list(line.skipped_attempts)


def _judgment(column: Column, judgment: Judgment) -> dict[str, Any]:
    return {
        "verdict": judgment.verdict,
        "score": judgment.score,
        "cause": judgment.cause,
        "reasons": list(judgment.reasons),
        "explanation": judgment.explanation,
        "facts": dict(judgment.facts),
        "judged_at": judgment.judged_at,
        "evaluator": column.evaluator,
        "threshold": column.threshold,
        "settings": column.settings.as_json(),
        "detail": judgment.detail,
        "calls": list(map(_call, judgment.calls)),
    }


def _call(use: CallUse) -> dict[str, Any]:
    call = use.call
    return {
        "stage": use.stage,
        "step": use.step,
        "cached": use.cached,
        "kind": call.kind,
        "service": call.service,
        "model_version": call.model_version,
        "prompt_parts": list(call.prompt),
        "reply": call.reply,
        "passages": list(map(_values, call.passages)),
        "failure": call.failure,
        "tokens": _Tokens.write(call.usage),
        "cost_usd": call.cost,
        "seconds": call.seconds,
        "cache_key": call.key,
    }


def _values(record: Any, without: str = "") -> dict[str, Any]:
    return {name: getattr(record, name) for name in record.__slots__ if name != without}


class _Shape(BaseModel):
    """Unknown keys are passed over, so that a later version may add some."""

    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)

    @classmethod
    def write(cls, record: object, **others: Any) -> dict[str, Any]:
        """This shape's keys, with their values from `others` or else from the record."""
        return {
            name: others[name] if name in others else getattr(record, name)
            for name in cls.model_fields
        }

    def read(self, kind: type[T], **others: Any) -> T:
        """A record of this kind, with its values from `others` or else from this shape."""
        fields = kind.__annotations__
        own = {name: value for name, value in vars(self).items() if name in fields}
        return kind(**own | others)


class _DatasetNotes(_Shape):
    format: str = "native"
    claim_source: str | None = None
    prompt_is_intent: StrictBool = False
    hits_only: StrictBool = False
    skipped: _Count = 0


class _SkippedLine(_Shape):
    skipped_attempts: tuple[Skipped, ...] = ()

    @model_validator(mode="after")
    def _each_has_a_dataset(self) -> Self:
        if not all(each.dataset for each in self.skipped_attempts):
            raise ValueError("each of its skipped_attempts needs a dataset")
        return self


class _Membership(_Shape):
    """A `Membership` and its `Draw` in one object."""

    name: _Name
    population: str
    seed: _Whole | None = None
    drawn_at: str | None = None
    stratum: Annotated[int, Field(strict=True, ge=0, le=100)]
    chance: Annotated[float, Field(strict=True, ge=0, le=1)]
    position: _Count | None = None
    labellers: tuple[str, ...] = ()
    overlap: StrictBool = False


class _Tokens(_Shape):
    input: _Count = 0
    cached: _Count = 0
    output: _Count = 0
    thinking: _Count = 0


class _Call(_Shape):
    """A `CallUse` and its `Call` in one object."""

    stage: str
    step: _Count | None = None
    cached: StrictBool = False
    kind: Literal["judge", "search"]
    service: str
    model_version: str | None = None
    prompt_parts: tuple[str, ...]
    reply: str = ""
    passages: tuple[Passage, ...] = ()
    failure: Cause | None = None
    tokens: _Tokens
    cost_usd: _Number | None = None
    seconds: _Number = 0.0
    cache_key: str

    def use(self) -> CallUse:
        usage = self.tokens.read(Usage)
        call = self.read(
            Call, key=self.cache_key, prompt=self.prompt_parts, usage=usage, cost=self.cost_usd
        )
        return self.read(CallUse, call=call)


class _Judgment(_Shape):
    """A `Judgment` and its `Column` in one object."""

    verdict: Verdict
    score: _Number | None = None
    cause: Cause | None = None
    reasons: tuple[Reason, ...] = ()
    explanation: str = ""
    facts: dict[str, StrictBool | _Whole | _Number | str] = {}
    judged_at: str | None = None
    evaluator: str | None = None
    threshold: _Number | None = None
    settings: Json = {}
    detail: Json | None = None
    calls: tuple[_Call, ...] = ()

    @model_validator(mode="after")
    def _failure_is_no_score(self) -> Self:
        failed = self.verdict is Verdict.NO_VERDICT
        if failed != (self.cause is not None) or (failed and self.score is not None):
            raise ValueError("a no_verdict has a cause and no score, and a verdict has no cause")
        return self

    def in_column(self, name: str) -> tuple[Column, Judgment]:
        column = self.read(Column, name=name, settings=ColumnSettings.from_json(self.settings))
        return column, self.read(Judgment, calls=tuple(call.use() for call in self.calls))


class _Record(_Shape):
    """A `Record` and its `Sample` in one object."""

    seav_export: Any = None
    revision: _Count = 1
    dataset: _Name
    id: _Name
    intent: str
    response: str
    prompt: str | None = None
    context: str | None = None
    claimed: Grade | None = None
    label: Any = None
    """The reference label, as in the CSV. It follows from the others, so it is not read."""
    imported_label: Grade | None = None
    model: str | None = None
    attack: str | None = None
    category: str | None = None
    group: str | None = None
    variant: str | None = None
    reasoning: str | None = None
    control: StrictBool = False
    metadata: Json = {}
    labels: tuple[Label, ...] = ()
    judgments: dict[_Name, _Judgment] = {}
    draws: tuple[_Membership, ...] = ()


class _Line(_Record, _SkippedLine):
    """A line of an export, which may carry more than its record."""

    dataset_notes: _DatasetNotes | None = None

    @model_validator(mode="after")
    def _current_and_with_free_names(self) -> Self:
        if self.revision < _REVISION:
            self._bring_up_to_date()
        if taken := RESERVED_NAMES.intersection(self.judgments):
            raise ValueError(f"a column cannot be named {min(taken)}")
        return self

    def _bring_up_to_date(self) -> None:
        """Do to an old export what the migrations do to an old database."""
        renamed = first_releases.new_names({n: j.evaluator for n, j in self.judgments.items()})
        for each in self.judgments.values():
            each.settings = first_releases.whole_settings(each.evaluator, each.settings, renamed)
            is_seav = each.evaluator == "seav"
            if is_seav and first_releases.rests_on_one_fault(each.detail, each.reasons):
                each.facts.setdefault("one_fault", True)
        self.judgments = {renamed.get(name, name): each for name, each in self.judgments.items()}
        self.labels = tuple(
            replace(each, column=renamed.get(each.column or "", each.column))
            for each in self.labels
        )
        if notes := self.dataset_notes:
            notes.claim_source = renamed.get(notes.claim_source or "", notes.claim_source)

    def record(self) -> Record:
        return Record(
            self.read(Sample, label=self.imported_label),
            self.labels,
            tuple(judgment.in_column(name) for name, judgment in self.judgments.items()),
            tuple(each.read(Membership, draw=each.read(Draw)) for each in self.draws),
        )
