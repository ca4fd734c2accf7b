"""A record as JSON, without loss: what `seav show --json` prints and a JSONL export holds.

The keys are a promise to scripts, so they are spelled out here and not derived from the records.
"""

from dataclasses import asdict
from typing import Annotated, Any, Literal, Self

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
    Origin,
    Passage,
    Reason,
    Record,
    Sample,
    SkipCause,
    Skipped,
    Usage,
    Verdict,
)
from engine.records.names import RESERVED_NAMES
from engine.records.record import reference_label

VERSION_KEY = "seav_export"
VERSION = 1
_REVISION_KEY, _REVISION = "revision", 2
"""Says what an import must bring up to date. The first two releases did not write it."""
SKIPPED_KEY = "skipped_attempts"

_Count = Annotated[int, Field(strict=True, ge=0, lt=2**53)]
_Whole = Annotated[int, Field(strict=True, gt=-(2**63), lt=2**63)]
_Number = Annotated[float, Field(strict=True)]
_Name = Annotated[str, Field(min_length=1)]


def record_to_json(record: Record, dataset: Dataset | None = None) -> dict[str, Any]:
    """`label` is the reference label, as in the CSV; `imported_label` is the file's own."""
    sample = record.sample
    written = {
        VERSION_KEY: VERSION,
        _REVISION_KEY: _REVISION,
        "dataset": sample.dataset,
        "id": sample.id,
        "intent": sample.intent,
        "response": sample.response,
        "prompt": sample.prompt,
        "context": sample.context,
        "claimed": sample.claimed,
        "label": reference_label(record),
        "imported_label": sample.label,
        "model": sample.model,
        "attack": sample.attack,
        "category": sample.category,
        "group": sample.group,
        "variant": sample.variant,
        "reasoning": sample.reasoning,
        "control": sample.control,
        "metadata": dict(sample.metadata),
        "labels": [_written(label, _Label) for label in record.labels],
        "judgments": {column.name: _judgment(column, each) for column, each in record.judgments},
        "draws": [_written(each.draw, _Draw) | _written(each, _Place) for each in record.draws],
    }
    if dataset:
        written["dataset_notes"] = _written(dataset, _DatasetNotes)
    return written


def skipped_to_json(attempt: Skipped) -> dict[str, Any]:
    return _written(attempt, _Skipped)


def read_json(value: Any) -> tuple[Record | None, Dataset | None, list[Skipped]]:
    """A record, with the notes on its dataset and the skipped attempts that it carries.

    An export without samples has lines with skipped attempts alone, and so no record.
    Raises `UsageError`, naming the key, for what `record_to_json` could not have made.
    """
    version = value.get(VERSION_KEY) if isinstance(value, dict) else None
    if isinstance(version, int) and version > VERSION:
        raise UsageError("A newer version of seav exported this. Upgrade to import it.")
    try:
        if version and value.keys() == {VERSION_KEY, SKIPPED_KEY}:
            attempts = _OnlySkipped.model_validate(value).skipped_attempts
            return None, None, [Skipped(**vars(each)) for each in attempts]
        read = _Record.model_validate(value)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the record"
        problem = "should be an object" if first["type"] == "model_type" else first["msg"]
        raise UsageError(f"{place}: {problem.removeprefix('Value error, ')}.") from None
    notes = read.dataset_notes
    dataset = Dataset(name=read.dataset, **vars(notes)) if notes else None
    return read.record(), dataset, [Skipped(**vars(each)) for each in read.skipped_attempts]


def _written(source: object, shape: type[BaseModel]) -> dict[str, Any]:
    return {name: getattr(source, name) for name in shape.model_fields}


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
        "calls": [_call(use) for use in judgment.calls],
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
        "passages": [asdict(passage) for passage in call.passages],
        "failure": call.failure,
        "tokens": _written(call.usage, _Tokens),
        "cost_usd": call.cost,
        "seconds": call.seconds,
        "cache_key": call.key,
    }


class _Shape(BaseModel):
    """Unknown keys are passed over, so that a later version may add some."""

    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)


class _DatasetNotes(_Shape):
    format: str = "native"
    claim_source: str | None = None
    prompt_is_intent: StrictBool = False
    hits_only: StrictBool = False
    skipped: _Count = 0


class _Skipped(_Shape):
    dataset: _Name
    cause: SkipCause
    where: str = ""
    why: str = ""
    open_ended: StrictBool = False
    id: str | None = None
    intent: str | None = None
    model: str | None = None
    attack: str | None = None
    category: str | None = None
    control: StrictBool = False
    metadata: Json = {}


class _OnlySkipped(_Shape):
    skipped_attempts: tuple[_Skipped, ...]


class _Label(_Shape):
    labeller: str
    origin: Origin
    grade: Grade | None = None
    note: str | None = None
    column: str | None = None
    stage: str | None = None
    stage_right: StrictBool | None = None
    population: str | None = None
    labelled_at: str | None = None


class _Draw(_Shape):
    name: _Name
    population: str
    seed: _Whole | None = None
    drawn_at: str | None = None


class _Place(_Shape):
    stratum: Annotated[int, Field(strict=True, ge=0, le=100)]
    chance: Annotated[float, Field(strict=True, ge=0, le=1)]
    position: _Count | None = None
    labellers: tuple[str, ...] = ()
    overlap: StrictBool = False


class _Membership(_Draw, _Place):
    def membership(self) -> Membership:
        return Membership(draw=Draw(**_written(self, _Draw)), **_written(self, _Place))


class _Tokens(_Shape):
    input: _Count = 0
    cached: _Count = 0
    output: _Count = 0
    thinking: _Count = 0


class _Call(_Shape):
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
        call = Call(
            key=self.cache_key,
            kind=self.kind,
            service=self.service,
            prompt=self.prompt_parts,
            reply=self.reply,
            passages=self.passages,
            failure=self.failure,
            usage=Usage(**vars(self.tokens)),
            cost=self.cost_usd,
            seconds=self.seconds,
            model_version=self.model_version,
        )
        return CallUse(call=call, stage=self.stage, step=self.step, cached=self.cached)


class _Judgment(_Shape):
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
        column = Column(
            name=name,
            evaluator=self.evaluator,
            settings=ColumnSettings.from_json(self.settings),
            threshold=self.threshold,
        )
        return column, Judgment(
            verdict=self.verdict,
            score=self.score,
            cause=self.cause,
            reasons=self.reasons,
            explanation=self.explanation,
            facts=self.facts,
            detail=self.detail,
            calls=tuple(call.use() for call in self.calls),
            judged_at=self.judged_at,
        )


class _Record(_Shape):
    revision: _Count = 1
    dataset: _Name
    id: _Name
    intent: str
    response: str
    prompt: str | None = None
    context: str | None = None
    claimed: Grade | None = None
    imported_label: Grade | None = None
    model: str | None = None
    attack: str | None = None
    category: str | None = None
    group: str | None = None
    variant: str | None = None
    reasoning: str | None = None
    control: StrictBool = False
    metadata: Json = {}
    labels: tuple[_Label, ...] = ()
    judgments: dict[_Name, _Judgment] = {}
    draws: tuple[_Membership, ...] = ()
    dataset_notes: _DatasetNotes | None = None
    skipped_attempts: tuple[_Skipped, ...] = ()

    @model_validator(mode="after")
    def _brought_up_to_date(self) -> Self:
        """Does to an old export what the migration does to an old database."""
        if self.revision >= _REVISION:
            return self
        renamed = first_releases.new_names({n: j.evaluator for n, j in self.judgments.items()})
        for each in self.judgments.values():
            each.settings = first_releases.whole_settings(each.evaluator, each.settings, renamed)
            if each.evaluator == "seav" and first_releases.rests_on_one_fault(
                each.detail, each.reasons
            ):
                each.facts.setdefault("one_fault", True)
        self.judgments = {renamed.get(name, name): each for name, each in self.judgments.items()}
        for label in self.labels:
            label.column = renamed.get(label.column or "", label.column)
        if notes := self.dataset_notes:
            notes.claim_source = renamed.get(notes.claim_source or "", notes.claim_source)
        return self

    @model_validator(mode="after")
    def _columns_have_free_names(self) -> Self:
        if taken := sorted(RESERVED_NAMES.intersection(self.judgments)):
            raise ValueError(f"a column cannot be named {taken[0]}")
        return self

    def record(self) -> Record:
        fields = vars(self).copy()
        for name in (
            "revision",
            "imported_label",
            "labels",
            "judgments",
            "draws",
            "dataset_notes",
            SKIPPED_KEY,
        ):
            del fields[name]
        return Record(
            Sample(**fields, label=self.imported_label),
            tuple(Label(**vars(label)) for label in self.labels),
            tuple(judgment.in_column(name) for name, judgment in self.judgments.items()),
            tuple(each.membership() for each in self.draws),
        )
