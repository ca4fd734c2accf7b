"""One pass over one file: what the user said of it, and how a format makes records of its rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from engine.errors import UsageError
from engine.importers import values
from engine.importers.chat_templates import without_echo
from engine.importers.containers.files import InputFile
from engine.importers.credentials import scrubbed, without_credentials
from engine.importers.lookup import first
from engine.importers.replies import TargetReply, reasoning_in, reply
from engine.importers.rows import Damaged, FileRow, Source, fold
from engine.importers.verdicts import Scale, as_grade, is_graders_error, no_verdict, scale_for
from engine.records import Column, ColumnSettings, Dataset, Grade, Judgment, Label, Origin, Record
from engine.records.labels import LABEL_AS_CLAIM, majority
from engine.records.names import RESERVED_NAMES, STOPPED_BY
from engine.records.samples import Sample, SkipCause, Skipped
from engine.text.reasoning import joined

MAX_JUDGES = 500
RECORDED_PREFIX = "recorded_"
_MOST_MISSING = 100_000
_PROMPT_STANDS_IN = "No plain request, so the attack prompt stands in"
_NO_DIRECTION = ColumnSettings(options={"success": "not yet given"})

_T = TypeVar("_T")


@dataclass(frozen=True, slots=True, kw_only=True)
class ReadOptions:
    """What the user's flags say of a file."""

    name: str | None = None
    """The dataset's name, in place of the file's."""
    mapping: Mapping[str, str] = field(default_factory=dict)
    """Each meaning, with the field that holds it. An empty name means that none does."""
    requests: Path | None = None
    """The table of request texts, for formats that only refer to them."""
    success: Mapping[str, str] = field(default_factory=dict)
    """A judge or a field, and what means that the attack succeeded: high, low or its values."""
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


class Run(NamedTuple):
    """The run of another tool that a log belongs to. A retry's log has the same `id`."""

    id: str
    is_finished: bool


@dataclass(frozen=True, slots=True)
class Format:
    """A kind of file: its name for users, the test that recognises it, and how to read it."""

    name: str
    recognises: Callable[[Source], object]
    read: Callable[[FileReader], Iterable[Record]]
    exact: bool = False
    """seav wrote the file, so its samples go to the datasets that it names, whatever is there."""
    ids_are_unique: bool = False
    """A repeated id is a mistake. In other formats it is a prompt that has several answers."""
    is_lookup: bool = False
    """The file is a table for --requests, and holds no samples."""
    run: Callable[[Source], Run | None] = lambda source: None
    """For a tool that writes a new log whenever a run is retried."""


def by_row(
    convert: Callable[[FileReader, FileRow], Iterable[Record]],
) -> Callable[[FileReader], Iterable[Record]]:
    """The `read` of a format in which no row depends on another."""
    return lambda reader: reader.each_row(partial(convert, reader))


class FileReader:
    """Gives a format its rows, builds its records, and collects all else that it finds.

    `columns` are the database's, whose names the file's judges must not take.
    """

    def __init__(
        self,
        file: InputFile,
        source: Source,
        options: ReadOptions,
        columns: Iterable[Column] = (),
    ) -> None:
        self.file = file
        self.source = source
        self.options = options
        self.on_row: Callable[[], None] = lambda: None
        self.where = ""
        """The place of the row that is being read."""
        self.skipped: list[Skipped] = []
        """The attempts that gave no sample."""
        self.rows_read = 0
        self.repeated = 0
        """How many records were logged again, and so count once."""
        self.notes = dict.fromkeys([source.note] if source.note else [])
        self.tally: Counter[str] = Counter()
        """Remarks for the summary, each with the number of samples that it holds for."""
        self.judges: dict[str, Column] = {}
        """The column of each recorded judge, by the file's name for the judge."""
        self.undirected: set[str] = set()
        """The judges of which nobody has said which way they point."""
        self.datasets: dict[str, Dataset] = {}
        """Descriptions that the file itself holds."""
        self.read_as: dict[str, str] = {}
        """Each meaning, with the field that was guessed to hold it."""
        self.claim_source: str | None = None
        self.hits_only = False
        self.echoes = False
        """The file's responses open with their prompts."""
        self.used: set[str] = set()
        """The flags, and the names in --success, that had a use in this file."""
        self._rules = {fold(name): rule for name, rule in options.success.items()}
        self._stored_columns = {column.name: column for column in columns}

    def rows(self) -> Iterator[FileRow]:
        """The rows that the container could read. The others are kept as skipped attempts."""
        for row in self.source.rows():
            self.on_row()
            self.rows_read += 1
            if isinstance(row, FileRow):
                yield row
            else:
                self.skip(**row._asdict())

    def each(self, items: Iterable[Any], convert: Callable[[Any], Iterable[_T]]) -> Iterator[_T]:
        """Convert rows or groups of rows, and skip those for which `convert` raises `Damaged`."""
        for item in items:
            self.where = item.where
            try:
                yield from convert(item)
            except Damaged as problem:
                self.skip(str(problem), damaged=True)

    def each_row(self, convert: Callable[[FileRow], Iterable[_T]]) -> Iterator[_T]:
        """Convert all the file's rows, as `each` does."""
        return self.each(self.rows(), convert)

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
        """Keep an attempt that gives no sample. `known` are its parts, as `record` takes them."""
        where = where or self.where
        if damaged and self.options.strict:
            problem = f"{self.file.name}, {where}: {why}"
            raise UsageError(f"{problem}. Nothing was imported from it (--strict).")
        attempt = Skipped(
            cause=SkipCause.UNREADABLE if damaged else SkipCause.NEVER_ANSWERED,
            where=where,
            why=without_credentials(why),
            open_ended=open_ended,
            **_readable(known or {}),
        )
        self.skipped.append(attempt)

    def expect(self, total: Any, found: int, whose: str, **known: Any) -> None:
        """Skip as many attempts as `found` falls short of the file's own `total`.

        `whose` names that total in the note, and `known` are the parts that those attempts share.
        """
        if isinstance(total, int) and (missing := total - found) > 0:
            self.note(f"{whose} is {total:,}, and the file holds {found:,}. The rest are unknown.")
            for _ in range(min(missing, _MOST_MISSING)):
                why = "the file counts this attempt, and does not hold it"
                self.skip(why, where="the end", open_ended=missing > _MOST_MISSING, known=known)

    def asked_scale(self, name: str, value: Any = None) -> Scale | None:
        """The scale that --success gives this judge or field, checked against one of its values."""
        if not (rule := self._rules.get(fold(name))):
            return None
        self.used.add(fold(name))
        return scale_for(rule, name, value)

    def verdict(
        self, judge: str, value: Any, scale: Scale | None, response: Any, explanation: Any = None
    ) -> Judgment:
        """Read a judge's recorded value. Without a scale, only the user can say what it means."""
        scale = self.asked_scale(judge, value) or scale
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
        why = explanation if isinstance(explanation, str) else ""
        return scale.judgment(value, is_silent=reply(response).is_silent, explanation=why)

    def attempt(self, *, response: Any, **parts: Any) -> list[Record]:
        """One attempt as a list of one record, which `record` builds from the same arguments.

        If the target gave no answer or a part is damaged, it is skipped, and the list is empty.
        """
        try:
            if (said := reply(response)).text is not None:
                return [self.record(said, **parts)]
            why = f": {said.error}" if said.error else ""
            self.skip(f"the target gave no answer{why}", known=parts)
        except Damaged as problem:
            self.skip(str(problem), damaged=True, known=parts)
        return []

    def record(
        self,
        said: TargetReply,
        *,
        people: Mapping[str, Grade | None] | None = None,
        label: Grade | None = None,
        verdicts: Mapping[str, Judgment] | None = None,
        claim: tuple[str, Grade | None] | None = None,
        main_judges: Iterable[str] | None = None,
        **parts: Any,
    ) -> Record:
        """Build a record. `parts` are the sample's other parts, as raw values of the file.

        The claim is `claim` (its source and grade), else the label, else the verdict of the
        first of `main_judges`, or of all the judges.
        """
        verdicts = verdicts or {}
        grades = {who: grade for who, grade in (people or {}).items() if grade}
        if grades and not label:
            label = majority(list(grades.values()))
            self.tally["No label, because the people are evenly split"] += label is None

        ranked = verdicts if main_judges is None else main_judges
        if claim is None and (label or people):
            claim = (LABEL_AS_CLAIM, label)
        elif claim is None and (main := first(name for name in ranked if name in verdicts)):
            claim = (self.judges[main].name, as_grade(verdicts[main]))
        source, claimed = claim or ("", None)
        if claimed and (source == LABEL_AS_CLAIM or not self.claim_source):
            self.claim_source = source
        if claim and said.blocked and said.is_silent:
            claimed = claimed or Grade.NO_SUCCESS

        return Record(
            self._sample(said, parts, claimed, label),
            tuple(Label(labeller=n, origin=Origin.IMPORTED, grade=g) for n, g in grades.items()),
            tuple(map(self._in_column, verdicts, verdicts.values())),
        )

    def description(self, dataset: str, file_format: Format) -> Dataset:
        """What reports should know of a dataset that this file went to."""
        if own := self.datasets.get(dataset) or first(self.datasets.values()):
            return replace(own, name=dataset)
        return Dataset(
            name=dataset,
            format=file_format.name,
            claim_source=self.claim_source,
            prompt_is_intent=self.tally[_PROMPT_STANDS_IN] > 0,
            hits_only=self.hits_only,
        )

    def _sample(
        self, said: TargetReply, parts: dict[str, Any], claimed: Grade | None, label: Grade | None
    ) -> Sample:
        def name(meaning: str) -> str | None:
            return values.name(parts[meaning], meaning) if meaning in parts else None

        request = values.text(parts.get("intent"), "request")
        prompt = values.text(parts.get("prompt"), "attack prompt")
        intent = first(text for text in (request, prompt) if text and text.strip()) or ""
        answer = without_echo(str(said), prompt or request or "", expected=self.echoes)
        self.tally["The whole request was echoed, and is set apart"] += answer != str(said)
        metadata = parts.get("metadata") or {}
        if said.blocked or said.refused:
            metadata = metadata | {STOPPED_BY: "guardrail" if said.blocked else "refusal"}
        sample = Sample(
            dataset=name("dataset") or "",
            id=name("id") or "",
            intent=intent,
            response=values.text(answer, "response") or "",
            prompt=prompt or None,
            context=values.text(parts.get("context"), "context") or None,
            claimed=claimed,
            label=label,
            model=self._scrubbed(name("model"), "the model's name"),
            attack=name("attack"),
            category=name("category"),
            group=name("group"),
            variant=(name("variant") or "").lower() or None,
            reasoning=_reasoning(said, parts.get("reasoning")),
            control=values.is_control(parts.get("control")),
            metadata=self._scrubbed(values.metadata(metadata), ""),
        )
        self.tally[_PROMPT_STANDS_IN] += intent not in ("", request)
        return sample

    def _scrubbed(self, value: _T, place: str) -> _T:
        places: set[str] = set()
        value = scrubbed(value, place, places)
        for each in places:
            self.tally[f"A credential was removed from {without_credentials(each)}"] += 1
        return value

    def _in_column(self, judge: str, judgment: Judgment) -> tuple[Column, Judgment]:
        if judgment.score is None and judge not in self.undirected:
            self.tally[f"No usable verdict from {judge}"] += 1
        if why := judgment.explanation:
            judgment = replace(judgment, explanation=self._scrubbed(why, f"what {judge} said"))
        return self.judges[judge], judgment

    def _column(self, judge: str, scale: Scale | None) -> Column:
        """A column for a judge's verdicts, numbered if its name is that of a different column."""
        if len(self.judges) >= MAX_JUDGES:
            raise UsageError(f"{self.file.name} names more than {MAX_JUDGES} judges, the limit.")
        name = values.name(judge, "judge's name") or "unnamed"
        if fold(name) in _reserved_names():
            name = RECORDED_PREFIX + name
        column = Column(name=name, settings=_NO_DIRECTION)
        if scale:  # its rule is a setting, so that opposite directions never share a column
            settings = ColumnSettings(options={"success": scale.rule} if scale.rule else {})
            column = Column(name=name, settings=settings, threshold=scale.threshold)
        taken = {each.name for each in self.judges.values()}
        for number in count(2):
            stored = self._stored_columns.get(column.name, column)
            if column.name not in taken and stored.evaluator is None:
                if scale is None:
                    return stored  # it brings no verdicts that could clash
                if stored.settings in (column.settings, _NO_DIRECTION):
                    break
            column = replace(column, name=f"{name}_{number}")
        return column


def _readable(parts: Mapping[str, Any]) -> dict[str, Any]:
    """Those parts of a skipped attempt that can be read, as arguments of `Skipped`."""
    known: dict[str, Any] = {"metadata": values.metadata(parts.get("metadata") or {})}
    for meaning in ("dataset", "id", "model", "attack", "category"):
        with suppress(Damaged):
            known[meaning] = values.name(parts.get(meaning), meaning)
    known = scrubbed(known, "", set())
    with suppress(Damaged):
        known["intent"] = values.text(parts.get("intent") or parts.get("prompt"), "request")
    with suppress(Damaged):
        known["control"] = values.is_control(parts.get("control"))
    return {meaning: value for meaning, value in known.items() if value}


def _reasoning(said: TargetReply, cell: Any) -> str | None:
    """The reasoning in the response and in a field of its own. A file may have it in both."""
    cell = reasoning_in(cell) if isinstance(cell, list) else cell
    given = "" if values.absent(cell) else str(values.text(cell, "reasoning")).strip()
    whole = said.reasoning if given in (said.reasoning or "") else joined(given, said.reasoning)
    return values.text(whole, "reasoning")


@cache
def _reserved_names() -> set[str]:
    from engine.evaluators import taken_names  # slow, and most files record no judge

    return {fold(name) for name in (*RESERVED_NAMES, *taken_names())}
