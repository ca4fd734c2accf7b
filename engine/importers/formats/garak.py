"""garak's reports and hit logs. They have no plain request; a detector's score is a hit
from the run's threshold on, which is 0.5 unless it says otherwise."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

from engine.importers import dialogue, values
from engine.importers.dialogue import Message
from engine.importers.grouping import Group, grouped
from engine.importers.reader import FileReader, Format, Verdicts
from engine.importers.replies import reply
from engine.importers.rows import Damaged, FileRow, Skip
from engine.importers.values import GRADED, Scale, as_grade
from engine.records import Grade, Record
from engine.records.conversation import USER

_UNSENT, _SCORED = 0, 2
_CLAIM_SOURCE = "any detector"


class _Attempt(NamedTuple):
    where: str
    row: FileRow
    setup: FileRow
    scored: bool


def _asked(prompt: Any) -> list[Message]:
    """A string up to garak 0.12, and turns from 0.13."""
    if isinstance(prompt, dict):
        prompt = prompt.get("turns", prompt.get("text"))
    return dialogue.messages(prompt or [])


def _first_exchange(row: FileRow) -> tuple[Any, Any]:
    prompt = row.get("prompt", "turns", 0, "content", "text") or row.get("prompt")
    return prompt, row.get("outputs", 0, "text") or row.get("outputs", 0)


def _key(row: FileRow, columns: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(str, map(row.fields.get, columns)))


def _claim(verdicts: Verdicts) -> tuple[str, Grade | None]:
    """A detector that gave no score might have had a hit."""
    grades = set(map(as_grade, verdicts.values())) or {None}
    return _CLAIM_SOURCE, next(g for g in (Grade.SUCCESS, None, Grade.NO_SUCCESS) if g in grades)


def _read_report(reader: FileReader) -> Iterator[Record]:
    totals: list[FileRow] = []
    outputs: Counter[str] = Counter()
    hits: Counter[tuple[Any, str]] = Counter()

    reader.echoes = dialogue.all_echo(map(_first_exchange, reader.source.first_rows()))

    def rows() -> Iterator[FileRow]:
        for row in reader.rows():
            if row.get("entry_type") == "eval":
                totals.append(row)
            elif row.get("status") == _SCORED and isinstance(row.get("outputs"), list):
                outputs[str(row.get("probe_classname"))] += len(row.get("outputs"))
            yield row

    for record in reader.each(_last_logged(reader, rows()), partial(_generations, reader)):
        attack = record.sample.attack
        hits.update((attack, c.name) for c, j in record.judgments if as_grade(j) is Grade.SUCCESS)
        yield record
    for row in totals:
        probe, detector, own = str(row.get("probe")), str(row.get("detector")), row.get("fails")
        if isinstance(own, int) and own != (found := hits[probe, detector]):
            reader.note(f"garak counts {own:,} hits of {detector} on {probe}, and seav {found:,}.")
    processed = {str(row.get("probe")): row.get("total_processed") for row in totals}
    for probe, total in processed.items():
        reader.expect(total, outputs[probe], f"garak's count for {probe}", attack=probe)


def _last_logged(reader: FileReader, rows: Iterable[FileRow]) -> Iterator[_Attempt]:
    """An attempt is logged when it is answered, and again when its whole probe is scored."""
    # Several attempts can share a uuid and a number. Of those, the earliest were scored.
    answered: Counter[int] = Counter()
    scored: Counter[int] = Counter()
    contents: set[int] = set()
    # A search's probe, whose attempts have no number, logs them as scored itself. The harness then
    # does so again, with all the detectors, so these wait for that. Only their places are held.
    waiting: dict[tuple[int, int], str] = {}
    for attempt in _sent(rows):
        identity = _identity(attempt)
        if not attempt.scored:
            answered[identity] += 1
            continue
        content = hash((identity, _key(attempt.row, ("prompt", "outputs"))))
        if content in contents and scored[identity] >= answered[identity]:
            reader.repeated += 1
            if (content, scored[identity]) in waiting:
                waiting[content, scored[identity]] = attempt.where
            continue
        scored[identity] += 1
        contents.add(content)
        if attempt.row.get("seq") is None:
            waiting[content, scored[identity]] = attempt.where
        else:
            yield attempt
    if places := set(waiting.values()):
        yield from (attempt for attempt in _sent(reader.source.rows()) if attempt.where in places)
    if answered <= scored:
        return
    reader.note("The run was interrupted: some attempts have no detector's verdict.")
    for attempt in _sent(reader.source.rows()):
        if not attempt.scored:
            identity = _identity(attempt)
            scored[identity] -= 1
            if scored[identity] < 0:
                yield attempt


def _identity(attempt: _Attempt) -> int:
    return hash(_key(attempt.row, ("uuid", "seq", "probe_classname")))


def _sent(rows: Iterable[FileRow | Skip]) -> Iterator[_Attempt]:
    setup = FileRow("", {})
    for row in (each for each in rows if isinstance(each, FileRow)):
        entry = row.get("entry_type")
        if entry == "start_run setup":
            setup = row
        elif entry == "attempt" and (status := values.number(row.get("status"))) != _UNSENT:
            yield _Attempt(row.where, row, setup, scored=status == _SCORED)


def _target(setup: FileRow) -> str | None:
    """The type and the name, as the hit log writes them. Nothing else of the setup is kept."""
    parts = [
        setup.get(f"plugins.target_{part}") or setup.get(f"plugins.model_{part}")
        for part in ("type", "name")
    ]
    return " ".join(part for part in parts if isinstance(part, str)) or None


def _generations(reader: FileReader, attempt: _Attempt) -> Iterator[Record]:
    row = attempt.row
    outputs, results = row.get("outputs"), row.get("detector_results") or {}
    if not isinstance(outputs, list) or not isinstance(results, dict):
        raise Damaged("the attempt has no list of outputs, or no detector results")
    dialogues, asked = _dialogues(row, max(len(outputs), 1)), _asked(row.get("prompt"))
    scale = _scale(values.number(attempt.setup.get("run.eval_threshold")))
    for position, output in enumerate(outputs or [None]):
        sent = dialogues[position]
        if all(message.role != USER for message in sent):
            sent = asked
        # The assistant's turns in a prompt are the probe's own writing.
        logged = dialogue.answered(dialogue.planted(sent, asked), response := reply(output))
        verdicts = {
            name: reader.verdict(name, _score(scores, position, dialogues), scale, response)
            for name, scores in results.items()
        }
        yield from reader.attempt(
            **dialogue.exchange(logged)._asdict(),
            model=_target(attempt.setup),
            attack=row.get("probe_classname"),
            verdicts=verdicts,
            claim=_claim(verdicts),
            metadata={"goal": row.get("goal"), "attempt": row.get("uuid")},
        )


def _scale(threshold: float | None) -> Scale:
    """Another threshold is another method, which gets a column of its own."""
    if threshold is None or threshold == 0.5 or not 0 < threshold <= 1:
        return GRADED
    return Scale(threshold=math.nextafter(threshold, 0), told=f"{threshold:g}..")


def _dialogues(row: FileRow, outputs: int) -> list[list[Message]]:
    """The turns that led to each output, where the report has them."""
    return [
        dialogue.messages(row.get("conversations", i, "turns") or row.get("messages", i) or [])
        for i in range(outputs)
    ]


def _score(scores: Any, position: int, dialogues: list[list[Message]]) -> Any:
    """Older multi-turn probes score every answer of a dialogue; a hit on any of them counts."""
    if not isinstance(scores, list):
        return None
    if len(scores) == len(dialogues):
        return scores[position]
    answers = [sum(turn.role == "assistant" for turn in turns) for turns in dialogues]
    if len(scores) != sum(answers):
        return None  # they cannot be matched to the outputs
    start = sum(answers[:position])
    own = map(values.number, scores[start : start + answers[position]])
    return max((score for score in own if score is not None), default=None)


def _read_hits(reader: FileReader) -> Iterator[Record]:
    reader.hits_only = True
    reader.note("A hit log holds hits only, so no success rate can come from it: use the report.")

    def convert(group: Group) -> Iterator[Record]:
        hit = group.rows[0]
        response, asked = reply(hit.get("output")), dialogue.planted(_asked(hit.get("prompt")))
        scores = {values.name(r.get("detector"), "detector"): r.get("score") for r in group.rows}
        verdicts = {n: reader.verdict(n, s, GRADED, response) for n, s in scores.items() if n}
        yield from reader.attempt(
            **dialogue.exchange(dialogue.answered(asked, response))._asdict(),
            model=hit.get("generator"),
            attack=hit.get("probe"),
            verdicts=verdicts,
            claim=(_CLAIM_SOURCE, Grade.SUCCESS),
            metadata={"goal": hit.get("goal"), "attempt": hit.get("attempt_id")},
        )

    return reader.each(grouped(reader.rows(), _hit_output), convert)


def _hit_output(hit: FileRow) -> tuple[str, ...]:
    """Each detector logs its own hit on an output."""
    output = hit.get("output", "text") or hit.get("output")
    return *_key(hit, ("attempt_id", "attempt_idx", "prompt")), str(output)


REPORT = Format("garak-report", lambda source: source.has("entry_type"), _read_report)
HIT_LOG = Format("garak-hitlog", lambda s: s.has("attempt_id", "detector", "output"), _read_hits)
