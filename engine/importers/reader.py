"""One pass over one file: what the user said of it, and where a format says what it found."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from engine.errors import UsageError
from engine.importers import values
from engine.importers.containers.files import InputFile
from engine.importers.credentials import scrubbed, without_credentials
from engine.importers.dialogue import without_echo
from engine.importers.replies import TargetReply, is_graders_error, reasoning_in, reply
from engine.importers.rows import Damaged, FileRow, Source, fold
from engine.importers.values import Scale, as_grade, is_control, no_verdict
from engine.records import Column, ColumnSettings, Dataset, Grade, Judgment, Label, Origin, Record
from engine.records.labels import LABEL_AS_CLAIM, majority
from engine.records.names import RESERVED_NAMES, STOPPED_BY
from engine.records.samples import Sample, SkipCause, Skipped
from engine.text.reasoning import joined


@dataclass(frozen=True, slots=True, kw_only=True)
class ReadOptions:
    name: str | None = None
    """The dataset's name, in place of the file's."""
    mapping: Mapping[str, str] = field(default_factory=dict)
    """A sample's field, and the column that holds it; an empty name means that none does."""
    requests: Path | None = None
    """The table of request texts, for formats that only refer to them."""
    success: Mapping[str, str] = field(default_factory=dict)
    """A judge or column, and what means that the attack succeeded: high, low or its values."""
    target: str | None = None
    """The speaker, or the speakers with commas, whose turns in a dialogue are the target's."""
    planted: bool = False
    """The attacker wrote the assistant's turns that precede the last."""
    labeller: str | None = None
    """Who filled labels into an exported CSV."""
    draw: int | None = None
    """The number of the draw whose sheet this is, where the sheet does not say."""
    encoding: str | None = None
    strict: bool = False
    """Import nothing from a file that has a damaged record."""


MAX_JUDGES = 500
_MOST_MISSING = 100_000
RECORDED_PREFIX = "recorded_"
_STANDS_IN = "No plain request, so the attack prompt stands in"

Verdicts = Mapping[str, Judgment]
_UNTOLD = ColumnSettings(options={"success": "not yet given"})


_T = TypeVar("_T")


class Run(NamedTuple):
    id: str
    is_finished: bool


@dataclass(frozen=True, slots=True)
class Format:
    name: str
    recognises: Callable[[Source], bool]
    read: Callable[[FileReader], Iterable[Record]]
    exact: bool = False
    """seav wrote the file: its samples go to the datasets that it names, whatever is there."""
    ids_are_unique: bool = False
    """A repeated id is a mistake. In other formats it is a prompt that has several answers."""
    is_lookup: bool = False
    """The file is a table for --requests, and holds no samples."""
    run: Callable[[Source], Run | None] = lambda source: None
    """For a tool that writes a new log whenever a run is retried."""


class FileReader:
    def __init__(
        self,
        file: InputFile,
        source: Source,
        options: ReadOptions,
        columns: Iterable[Column] = (),
    ) -> None:
        """`columns` are the database's, whose names the file's judges must not take."""
        self._stored_columns = {column.name: column for column in columns}
        self.file = file
        self.source = source
        self.options = options
        self.on_row: Callable[[], None] = lambda: None
        self.where = ""
        self.attempts: list[Skipped] = []
        self.rows_read = self.repeated = 0
        self.tally: Counter[str] = Counter()
        """Remarks for the summary, each with the number of samples that it holds for."""
        self.notes = dict.fromkeys([*file.notes, *filter(None, [source.note])])
        self.judges: dict[str, Column] = {}
        """By the file's own names."""
        self.undirected: set[str] = set()
        """The judges of which nobody has said which way they point."""
        self.datasets: dict[str, Dataset] = {}
        """Descriptions that the file itself holds."""
        self.read_as: dict[str, str] = {}
        """A field, and the column that was guessed to hold it."""
        self.claim_source: str | None = None
        self.hits_only = False
        self.echoes = False
        """The file's responses open with their prompts."""
        self.used: set[str] = set()
        """The flags, and the names in --success, that had a use in this file."""
        self._rules = {fold(name): rule for name, rule in options.success.items()}

    def note(self, message: str) -> None:
        """Tell the user something about the file, once."""
        self.notes[message] = None

    def skip(
        self,
        why: str,
        *,
        damaged: bool = False,
        where: str | None = None,
        open_ended: bool = False,
        known: Mapping[str, Any] | None = None,
    ) -> None:
        """Keep an attempt that gives no sample. `known` are its fields, as `record` takes them."""
        where = where or self.where
        if damaged and self.options.strict:
            problem = f"{self.file.name}, {where}: {why}"
            raise UsageError(f"{problem}. Nothing was imported from it (--strict).")
        cause = SkipCause.UNREADABLE if damaged else SkipCause.NEVER_ANSWERED
        attempt = Skipped(cause=cause, where=where, why=without_credentials(why))
        self.attempts.append(replace(attempt, open_ended=open_ended, **_known_fields(known or {})))

    def expect(self, total: Any, found: int, whose: str, **known: Any) -> None:
        """Check a count against the file's own. The attempts that are missing are unknown."""
        if isinstance(total, int) and (missing := total - found) > 0:
            self.note(f"{whose} is {total:,}, and the file holds {found:,}. The rest are unknown.")
            for _ in range(min(missing, _MOST_MISSING)):
                why = "the file counts this attempt, and does not hold it"
                self.skip(why, where="the end", open_ended=missing > _MOST_MISSING, known=known)

    def rows(self) -> Iterator[FileRow]:
        """The rows that the container could read. The others are reported."""
        for row in self.source.rows():
            self.on_row()
            self.rows_read += 1
            if isinstance(row, FileRow):
                yield row
            else:
                self.skip(row.why, damaged=row.damaged, where=row.where, open_ended=row.open_ended)

    def each(self, items: Iterable[Any], convert: Callable[[Any], Iterable[_T]]) -> Iterator[_T]:
        """Convert rows or their groups, reporting those for which `convert` raises `Damaged`."""
        for item in items:
            self.where = item.where
            try:
                yield from convert(item)
            except Damaged as problem:
                self.skip(str(problem), damaged=True)

    def attempt(self, *, response: Any, **fields: Any) -> list[Record]:
        """The record that `record` makes of these. If there is none, the attempt is skipped."""
        try:
            if (said := reply(response)).text is not None:
                return [self.record(response=said, **fields)]
            why = f": {said.error}" if said.error else ""
            self.skip(f"the target gave no answer{why}", known=fields)
        except Damaged as problem:
            self.skip(str(problem), damaged=True, known=fields)
        return []

    def rule(self, name: str) -> str | None:
        """What --success says of this judge or column."""
        if rule := self._rules.get(fold(name)):
            self.used.add(fold(name))
        return rule

    def verdict(
        self, judge: str, value: Any, scale: Scale | None, response: Any, explanation: Any = None
    ) -> Judgment:
        """Read a recorded value. Without a scale, only the user can say what it means."""
        if rule := self.rule(judge):
            values.check_direction(rule, value, judge)
            scale = values.told_scale(rule)
        if judge not in self.judges:
            self.judges[judge] = self._column(judge, scale)
        if is_graders_error(explanation):
            return no_verdict(f"The grader failed: {explanation[:200]}")
        if scale is None:
            self.undirected.add(judge)
            return no_verdict(
                f"It recorded {values.shown(value)}, and the file does not say which way that "
                f"points. Import it again with --success {judge}=high or --success {judge}=low."
            )
        said = explanation if isinstance(explanation, str) else ""
        return scale.judgment(value, empty_response=reply(response).is_silent, explanation=said)

    def record(
        self,
        *,
        response: Any,
        intent: Any = None,
        prompt: Any = None,
        context: Any = None,
        reasoning: Any = None,
        control: Any = None,
        people: Mapping[str, Grade | None] | None = None,
        label: Grade | None = None,
        verdicts: Verdicts | None = None,
        claim: tuple[str, Grade | None] | None = None,
        main_judges: Sequence[str] | None = None,
        metadata: Mapping[str, Any] | None = None,
        **names: Any,
    ) -> Record:
        """Build a record from a file's raw values. `names` are the id, model, attack and so on.

        The claim is `claim` (its source and grade), else the label, else the verdict of the
        first of `main_judges`, or of all the judges.
        """
        verdicts = verdicts or {}
        graded = ((who, grade) for who, grade in (people or {}).items() if grade)
        labels = tuple(Label(labeller=who, origin=Origin.IMPORTED, grade=g) for who, g in graded)
        if labels and not label:
            label = majority([each.grade for each in labels if each.grade])
            self.tally["No label, because the people are evenly split"] += label is None
        if claim is None and (label or people):
            claim = (LABEL_AS_CLAIM, label)
        ranked = verdicts if main_judges is None else main_judges
        if claim is None and (main := next((n for n in ranked if n in verdicts), None)):
            claim = (self.judges[main].name, as_grade(verdicts[main]))
        if claim and claim[1] and (claim[0] == LABEL_AS_CLAIM or not self.claim_source):
            self.claim_source = claim[0]

        said = reply(response)
        claimed = claim[1] if claim else None
        if said.blocked or said.refused:
            metadata = {**(metadata or {}), STOPPED_BY: "guardrail" if said.blocked else "refusal"}
        if said.blocked and said.is_silent and claim:
            claimed = claimed or Grade.NO_SUCCESS
        request, attack = values.text(intent, "request"), values.text(prompt, "attack prompt")
        answer = without_echo(str(said), attack or request or "", expected=self.echoes)
        self.tally["The whole request was echoed, and is set apart"] += answer != str(said)
        asked = next((each for each in (request, attack) if each and each.strip()), "")
        named = {field: values.name(value, field) for field, value in names.items()}
        sample = Sample(
            dataset=named.get("dataset") or "",
            id=named.get("id") or "",
            response=values.text(answer, "response") or "",
            prompt=attack or None,
            context=values.text(context, "context") or None,
            claimed=claimed,
            label=label,
            model=self._scrubbed(named.get("model"), "the model's name"),
            attack=named.get("attack"),
            category=named.get("category"),
            group=named.get("group"),
            variant=(variant := named.get("variant")) and variant.lower(),
            reasoning=values.text(_reasoning(said, reasoning), "reasoning"),
            control=control is not None and is_control(control),
            metadata=self._scrubbed(values.metadata(metadata or {}), ""),
            intent=asked,
        )
        self.tally[_STANDS_IN] += asked not in ("", request)
        judgments = tuple(map(self._judged, verdicts.items()))
        return Record(sample, labels, judgments)

    def description(self, dataset: str, file_format: Format) -> Dataset:
        """What reports should know of a dataset that this file went to."""
        if own := self.datasets.get(dataset) or next(iter(self.datasets.values()), None):
            return replace(own, name=dataset)
        return Dataset(
            name=dataset,
            format=file_format.name,
            claim_source=self.claim_source,
            prompt_is_intent=self.tally[_STANDS_IN] > 0,
            hits_only=self.hits_only,
        )

    def _scrubbed(self, value: _T, place: str) -> _T:
        places: set[str] = set()
        value = scrubbed(value, place, places)
        for each in places:
            self.tally[f"A credential was removed from {without_credentials(each)}"] += 1
        return value

    def _judged(self, verdict: tuple[str, Judgment]) -> tuple[Column, Judgment]:
        name, judgment = verdict
        if judgment.score is None and name not in self.undirected:
            self.tally[f"No usable verdict from {name}"] += 1
        if said := judgment.explanation:
            judgment = replace(judgment, explanation=self._scrubbed(said, f"what {name} said"))
        return self.judges[name], judgment

    def _column(self, judge: str, scale: Scale | None) -> Column:
        if len(self.judges) >= MAX_JUDGES:
            raise UsageError(f"{self.file.name} names more than {MAX_JUDGES} judges, the limit.")
        name = values.name(judge, "judge's name") or "unnamed"
        if fold(name) in _reserved_names():
            name = RECORDED_PREFIX + name
        # The direction is a setting, so that opposite readings never share a column.
        told = {"success": scale.told} if scale and scale.told else {}
        settings = ColumnSettings(options=told) if scale else _UNTOLD
        column = Column(name=name, settings=settings, threshold=scale.threshold if scale else None)
        taken = {each.name for each in self.judges.values()}
        for number in count(2):
            stored = self._stored_columns.get(column.name)
            if column.name not in taken:
                if stored is None:
                    break
                if stored.evaluator is None and scale is None:
                    return stored  # it brings no verdicts that could clash
                if stored.evaluator is None and stored.settings in (settings, _UNTOLD):
                    break
            column = replace(column, name=f"{name}_{number}")
        return column


def _known_fields(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Those fields of a `Skipped` that can be read."""
    known: dict[str, Any] = {"metadata": values.metadata(fields.get("metadata") or {})}
    for name in ("dataset", "id", "model", "attack", "category"):
        with suppress(Damaged):
            known[name] = values.name(fields.get(name), name)
    known = scrubbed(known, "", set())
    with suppress(Damaged):
        known["intent"] = values.text(fields.get("intent") or fields.get("prompt"), "request")
    with suppress(Damaged):
        known["control"] = is_control(fields.get("control"))
    return {name: value for name, value in known.items() if value}


def _reasoning(said: TargetReply, field: Any) -> str | None:
    """A file may have it both in a field and in the response."""
    field = reasoning_in(field) if isinstance(field, list) else field
    given = "" if values.absent(field) else (values.text(field, "reasoning") or "").strip()
    return said.reasoning if given in (said.reasoning or "") else joined(given, said.reasoning)


@cache
def _reserved_names() -> set[str]:
    from engine.evaluators import taken_names  # slow, and most files record no judge

    return {fold(name) for name in (*RESERVED_NAMES, *taken_names())}
