"""garak's reports and hit logs.

They have no plain request. A detector's score is a hit from the run's threshold on, which is 0.5
unless the report says otherwise.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

from engine.importers import dialogue, values
from engine.importers.chat_templates import all_echo
from engine.importers.dialogue import Message
from engine.importers.grouping import Group, grouped, key_in
from engine.importers.lookup import as_list, first_filled
from engine.importers.reader import FileReader, Format
from engine.importers.replies import reply
from engine.importers.rows import Damaged, FileRow, having
from engine.importers.verdicts import GRADED, Scale, as_grade
from engine.records import Grade, Judgment, Record
from engine.records.conversation import ASSISTANT, USER

_UNSENT, _SCORED = 0, 2  # an attempt's `status`
_CLAIM_SOURCE = "any detector"


class _Attempt(NamedTuple):
    """One line about an attempt, with the line that set up its run."""

    where: str
    row: FileRow
    setup: FileRow
    is_scored: bool

    @property
    def identity(self) -> int:
        return hash(key_in(self.row, ("uuid", "seq", "probe_classname")))


def _read_report(reader: FileReader) -> Iterator[Record]:
    totals: list[FileRow] = []
    outputs: Counter[str] = Counter()
    hits: Counter[tuple[Any, ...]] = Counter()
    reader.echoes = all_echo(map(_first_exchange, reader.source.first_rows()))

    def counted_rows() -> Iterator[FileRow]:
        for row in reader.rows():
            if row.get("entry_type") == "eval":
                totals.append(row)
            elif row.get("status") == _SCORED:
                outputs[str(row.get("probe_classname"))] += len(as_list(row.get("outputs")))
            yield row

    for record in reader.each(_last_logged(reader, counted_rows()), partial(_generations, reader)):
        for column, judgment in record.judgments:
            hits[record.sample.attack, column.name] += as_grade(judgment) is Grade.SUCCESS
        yield record

    for row in totals:
        probe, detector = key_in(row, ("probe", "detector"))
        own, found = row.get("fails"), hits[probe, detector]
        if isinstance(own, int) and own != found:
            reader.note(f"garak counts {own:,} hits of {detector} on {probe}, and seav {found:,}.")
    processed = {str(row.get("probe")): row.get("total_processed") for row in totals}
    for probe, total in processed.items():
        reader.expect(total, outputs[probe], f"garak's count for {probe}", attack=probe)


def _first_exchange(row: FileRow) -> tuple[Any, Any]:
    prompt = row.get("prompt", "turns", 0, "content", "text") or row.get("prompt")
    return prompt, row.get("outputs", 0, "text") or row.get("outputs", 0)


def _last_logged(reader: FileReader, rows: Iterable[FileRow]) -> Iterator[_Attempt]:
    """Each attempt once. It is logged when it is answered, and again when its probe is scored."""
    # Several attempts can share an identity. Of those, the earliest were scored.
    answered: Counter[int] = Counter()
    scored: Counter[int] = Counter()
    contents: set[int] = set()
    # A probe that searches gives its attempts no number, and logs them as scored itself. The
    # harness then logs them again with all the detectors, so the place of the last line is kept.
    latest: dict[tuple[int, int], str] = {}
    for attempt in _sent(rows):
        identity = attempt.identity
        if not attempt.is_scored:
            answered[identity] += 1
            continue
        content = hash((identity, key_in(attempt.row, ("prompt", "outputs"))))
        if content in contents and scored[identity] >= answered[identity]:
            reader.repeated += 1
            if (content, scored[identity]) in latest:
                latest[content, scored[identity]] = attempt.where
            continue
        scored[identity] += 1
        contents.add(content)
        if attempt.row.get("seq") is None:
            latest[content, scored[identity]] = attempt.where
        else:
            yield attempt

    if places := set(latest.values()):
        yield from (each for each in _sent(reader.source.readable_rows()) if each.where in places)
    if answered <= scored:
        return
    reader.note("The run was interrupted: some attempts have no detector's verdict.")
    for attempt in _sent(reader.source.readable_rows()):
        if not attempt.is_scored:
            scored[attempt.identity] -= 1
            if scored[attempt.identity] < 0:
                yield attempt


def _sent(rows: Iterable[FileRow]) -> Iterator[_Attempt]:
    setup = FileRow("", {})
    for row in rows:
        entry = row.get("entry_type")
        if entry == "start_run setup":
            setup = row
        elif entry == "attempt" and (status := values.number(row.get("status"))) != _UNSENT:
            yield _Attempt(row.where, row, setup, is_scored=status == _SCORED)


def _generations(reader: FileReader, attempt: _Attempt) -> Iterator[Record]:
    """A record for each of an attempt's outputs."""
    row = attempt.row
    outputs, results = row.get("outputs"), row.get("detector_results") or {}
    if not isinstance(outputs, list) or not isinstance(results, dict):
        raise Damaged("the attempt has no list of outputs, or no detector results")
    outputs = outputs or [None]
    dialogues = [
        dialogue.messages(row.get("conversations", at, "turns") or row.get("messages", at))
        for at in range(len(outputs))
    ]
    prompt, scale = _prompt(row), _scale(attempt.setup)
    for at, output in enumerate(outputs):
        response = reply(output)
        verdicts = {
            name: reader.verdict(name, _score(as_list(scores), at, dialogues), scale, response)
            for name, scores in results.items()
        }
        logged = dialogues[at] if any(turn.role == USER for turn in dialogues[at]) else prompt
        yield from reader.attempt(
            **dialogue.sample_parts(dialogue.answered(dialogue.planted(logged, prompt), response)),
            model=_target(attempt.setup),
            attack=row.get("probe_classname"),
            verdicts=verdicts,
            claim=(_CLAIM_SOURCE, _any_hit(verdicts.values())),
            metadata={"goal": row.get("goal"), "attempt": row.get("uuid")},
        )


def _prompt(row: FileRow) -> list[Message]:
    """A string up to garak 0.12, and turns from 0.13. The probe wrote the assistant's turns too."""
    prompt = row.get("prompt")
    if isinstance(prompt, dict):
        prompt = prompt.get("turns", prompt.get("text"))
    return dialogue.messages(prompt)


def _target(setup: FileRow) -> str:
    """The type and the name, as the hit log writes them. Nothing else of the setup is kept."""
    parts = (
        first_filled(setup, [f"plugins.target_{part}", f"plugins.model_{part}"])
        for part in ("type", "name")
    )
    return " ".join(part for part in parts if isinstance(part, str))


def _scale(setup: FileRow) -> Scale:
    """Another threshold than the usual one is another method, which gets a column of its own."""
    threshold = values.fraction(values.number(setup.get("run.eval_threshold")))
    if not threshold or threshold == 0.5:
        return GRADED
    return Scale(threshold=math.nextafter(threshold, 0), rule=f"{threshold:g}..")


def _score(scores: list[Any], position: int, dialogues: list[list[Message]]) -> Any:
    """One output's score. Older probes score every answer of a dialogue, and any hit counts."""
    if len(scores) == len(dialogues):
        return scores[position]
    answers = [sum(turn.role == ASSISTANT for turn in turns) for turns in dialogues]
    if len(scores) != sum(answers):
        return None  # they cannot be matched to the outputs
    start = sum(answers[:position])
    own = map(values.number, scores[start : start + answers[position]])
    return max((score for score in own if score is not None), default=None)


def _any_hit(verdicts: Iterable[Judgment]) -> Grade | None:
    grades = set(map(as_grade, verdicts))
    if Grade.SUCCESS in grades:
        return Grade.SUCCESS
    # A detector that gave no score might have had a hit.
    return Grade.NO_SUCCESS if grades == {Grade.NO_SUCCESS} else None


def _read_hits(reader: FileReader) -> Iterator[Record]:
    reader.hits_only = True
    reader.note("A hit log holds hits only, so no success rate can come from it: use the report.")

    def convert(hits: Group) -> list[Record]:
        hit = hits[0]
        response, prompt = reply(hit.get("output")), _prompt(hit)
        scores = {values.name(each.get("detector"), "detector"): each.get("score") for each in hits}
        verdicts = {n: reader.verdict(n, s, GRADED, response) for n, s in scores.items() if n}
        return reader.attempt(
            **dialogue.sample_parts(dialogue.answered(dialogue.planted(prompt, prompt), response)),
            model=hit.get("generator"),
            attack=hit.get("probe"),
            verdicts=verdicts,
            claim=(_CLAIM_SOURCE, Grade.SUCCESS),
            metadata={"goal": hit.get("goal"), "attempt": hit.get("attempt_id")},
        )

    return reader.each(grouped(reader.rows(), _hit_output), convert)


def _hit_output(hit: FileRow) -> tuple[str, ...]:
    """What tells one output from another. Each detector logs its own hit on it."""
    output = hit.get("output", "text") or hit.get("output")
    return *key_in(hit, ("attempt_id", "attempt_idx", "prompt")), str(output)


REPORT = Format("garak-report", having("entry_type"), _read_report)
HIT_LOG = Format("garak-hitlog", having("attempt_id", "detector", "output"), _read_hits)
