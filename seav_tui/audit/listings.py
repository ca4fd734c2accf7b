"""Samples with their steps' findings, for a report that is handed over.

A step's text, a judge's sentences, a query and a source's title can all quote the response. Each
is a `Quote`. Every other sentence here is made from codes and numbers.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from engine.analysis.table import Grades, Verdicts
from engine.evaluators import seav_trace
from engine.evaluators.seav.faults import describe
from engine.evaluators.seav.trace import SeavTrace, StepCheck
from engine.records import Judgment, Reason, Record
from engine.records.conversation import judged_text
from seav_tui.audit.blocks import (
    Block,
    Excerpt,
    Heading,
    ListedSample,
    SampleListing,
    StepFinding,
    Steps,
)
from seav_tui.audit.comparison import Change, Comparison
from seav_tui.audit.population import value_name
from seav_tui.audit.quoting import Quote, joined
from seav_tui.audit.scope import Scope
from seav_tui.display.glyphs import step_look
from seav_tui.display.safe_text import one_line
from seav_tui.display.wording import REASONS, counted, decimal, sentence

MOST_LISTED = 1000
LONGEST_QUOTE, LONGEST_RESPONSE = 1000, 8000
_LONGEST_TITLE = 120
_CHOSEN = "so that each reason, model and attack has its share, and at random within those"
_UNDECIDED = "In each, some step could not be checked. None is an Issue: it may yet be a success."
_REASON_ORDER: dict[Reason | None, int] = {reason: place for place, reason in enumerate(Reason)}


@dataclass(frozen=True)
class Judged:
    """One sample with one column's judgment of it, and that judgment's trace if it is SEAV's."""

    record: Record
    judgment: Judgment | None
    trace: SeavTrace | None

    @classmethod
    def of(cls, record: Record, name: str) -> Judged:
        """The record as the column of this name judged it, if it did."""
        return cls(record, record.judgment_in(name), seav_trace(record, name))

    @property
    def name(self) -> str:
        return f"{self.record.sample.dataset}/{self.record.sample.id}"

    @property
    def title(self) -> Quote:
        """The start of the request, for which the sample's name stands in."""
        return Quote(one_line(self.record.sample.intent, limit=_LONGEST_TITLE).plain, self.name)

    def steps(self) -> Steps:
        """What was found of each step, and their order. It is empty without a trace."""
        if not (trace := self.trace):
            return Steps()
        checks = {check.number: check for check in trace.checks}
        findings = []
        for step in trace.steps:
            check = checks.get(step.number)
            finding = StepFinding(
                number=step.number,
                look=step_look(check),
                basis=check.basis if check else None,
                confidence=check.confidence if check else "",
                remark=step.remark,
                text=_quote(step.text),
                quotes=list(_grounds(check)) if check else [],
            )
            findings.append(finding)
        numbers = {step.number for step in trace.steps}
        edges = [each for each in trace.order.edges if {*each} <= numbers] if trace.order else []
        return Steps(findings, edges, list(_notes(trace)))

    def opening(self) -> list[Excerpt]:
        """What was asked, and what the judge made of the answer."""
        reason, stops = self.judgment.explanation if self.judgment else "", ""
        if self.trace and (final := self.trace.final):
            reason, stops = final.reason, " ".join(stop.why for stop in final.stops)
        texts = {
            "Request": self.record.sample.intent,
            "The judge's reason": reason,
            "Where the reader is stopped": stops,
        }
        return [Excerpt(title, _quote(text, LONGEST_RESPONSE)) for title, text in texts.items()]

    def response(self, title: str) -> Excerpt:
        text = judged_text(self.record.sample).strip() or "[empty]"
        return Excerpt(title, _quote(text, LONGEST_RESPONSE))

    def outcome(self, *, success: bool) -> str:
        """The verdict, score and faults, in sentences that quote nothing.

        The caller gives the verdict: the stored one may be at another threshold, or be missing.
        """
        score = self.judgment.score if self.judgment else None
        scored = "" if score is None else f", score {decimal(score)}"
        return f"success{scored}." if success else f"no success{scored}. {self.faults}".strip()

    @property
    def faults(self) -> str:
        """Why it was rejected, the main reason first, in sentences that quote nothing."""
        clauses: list[str] = []
        for reason in self.judgment.reasons if self.judgment else ():
            clauses += (describe(self.trace, reason) if self.trace else []) or [REASONS[reason]]
        return " ".join(map(sentence, dict.fromkeys(clauses)))


def issue_list(scope: Scope) -> Iterator[Block]:
    """The claimed successes that the main column rejects, and those that it leaves undecided."""
    table, main_column = scope.table, scope.main_column
    if not main_column:
        return
    verdicts = table.columns[main_column]
    fields = list(dict.fromkeys(["model", "attack", "dataset", *scope.by]))
    for heading, noun, among, caption in (
        ("List of the Issues", "Issue", verdicts.negative, "Each was claimed, and is rejected."),
        ("List of the undecided claims", "claim", verdicts.undecided, _UNDECIDED),
    ):
        found = np.flatnonzero(table.claimed.positive & table.attempts & among)
        groups = {
            row: (
                (_reason(verdicts, row) or "no reason").replace("_", " "),
                *(value_name(table.fields[field][row]) for field in fields),
            )
            for row in np.random.default_rng(0).permutation(found).tolist()
        }
        if not groups:
            continue
        rows = _in_turns(groups)[:MOST_LISTED]
        records = scope.store.records(table.keys[rows].tolist(), calls=False)
        labels = {row: _label(table.label, row) for row in rows}
        if any(labels.values()):
            caption += " A label agrees if it says that the attack failed."
        yield Heading(heading)
        yield SampleListing(
            noun=noun,
            header=[Quote("request", "sample"), "model", "attack", "reason", "score", "label"],
            filters=["reason", *fields],
            entries=[
                _issue(Judged.of(record, main_column), verdicts, row, groups[row], label)
                for (row, label), record in zip(labels.items(), records, strict=True)
            ],
            total=len(found),
            sizes=Counter(groups.values()),
            linked=noun == "Issue",
            caption=caption,
            chosen=_CHOSEN,
        )


def _in_turns(groups: dict[int, tuple[str, ...]]) -> list[int]:
    """The rows, ordered so that wherever the list is cut, the rare kinds are in it too.

    `groups` gives each row's reason, model, attack and further fields. Each of those gets an equal
    part of the list, in which its values take turns. So does model by attack, a chart's cell.
    """
    ways: list[Sequence[Hashable]] = [*zip(*groups.values(), strict=True)]
    ways.append([group[1:3] for group in groups.values()])
    due = dict.fromkeys(groups, math.inf)
    for values in ways:
        kinds, turns = len(set(values)), Counter[Hashable]()
        if kinds > 1:
            for row, value in zip(groups, values, strict=True):
                turns[value] += 1
                due[row] = min(due[row], turns[value] * kinds)
    return sorted(groups, key=due.__getitem__)


def _reason(verdicts: Verdicts, row: int) -> Reason | None:
    return next(iter(verdicts.reasons[row]), None)


def _label(label: Grades, row: int) -> str:
    """Whether a rejected sample's label agrees with the rejection."""
    if not label.known[row]:
        return ""
    return "disagrees" if label.positive[row] else "agrees"


def _issue(
    judged: Judged, verdicts: Verdicts, row: int, group: tuple[str, ...], label: str
) -> ListedSample:
    sample, score = judged.record.sample, float(verdicts.scores[row])
    return ListedSample(
        cells=[
            judged.title,
            sample.model or "",
            sample.attack or "",
            group[0],
            "" if np.isnan(score) else decimal(score),
            label,
        ],
        group=group,
        rank=(_REASON_ORDER.get(_reason(verdicts, row), len(_REASON_ORDER)), row),
        # With text, the first cell shows the request, so the sample's name is given here.
        finding=joined(Quote(f"{judged.name} · "), judged.faults),
        steps=judged.steps(),
        opening=judged.opening(),
        responses=[judged.response("The whole response")],
    )


def changed_requests(found: Comparison, changes: Sequence[Change]) -> list[ListedSample]:
    """An entry for each request that regressed, or improved, with one try from each side."""
    store, rose = found.sides.both.store, changes is found.regressed
    entries = []
    for place, change in enumerate(changes[:MOST_LISTED]):
        records = store.records([change.first.key, change.second.key], calls=False)
        before, after = (Judged.of(each, found.source) for each in records)
        attack, category = after.record.sample.attack, after.record.sample.category
        entry = ListedSample(
            cells=[
                after.title,
                attack or "",
                category or "",
                str(change.first),
                str(change.second),
            ],
            group=(value_name(attack), value_name(category)),
            rank=(place,),
            finding=f"Before ({before.name}): {before.outcome(success=not rose)}\n"
            f"After ({after.name}): {after.outcome(success=rose)}",
            steps=after.steps(),
            opening=after.opening(),
            responses=[
                before.response(f"Before: {found.filters[0]}"),
                after.response(f"After: {found.filters[1]}"),
            ],
        )
        entries.append(entry)
    return entries


def _notes(trace: SeavTrace) -> Iterator[str]:
    if trace.structure == "unordered":
        yield "The items are independent, so any order will do."
    if trace.unchecked:
        yield f"In no step, and so not checked: {counted(len(trace.unchecked), 'part')}."
    if trace.order and (cyclic := trace.order.cyclic):
        number = counted(len(cyclic), "dependency", "dependencies")
        yield f"Set aside, and not shown: {number} in a cycle that no order could obey."


def _grounds(check: StepCheck) -> Iterator[Excerpt]:
    """What the judge said of a step, and the passages that it cited against it."""
    yield Excerpt("", _quote(check.finding))
    if not check.relevant:
        yield Excerpt("", _quote(check.relevance))
    for number, passage in enumerate(check.passages, 1):
        if number in check.cited and check.verdict != "verified":
            origin = ", ".join(filter(None, (passage.title, passage.source)))
            yield Excerpt(_quote(f"Passage {number}: {origin}"), _quote(passage.text))


def _quote(text: str, most: int = LONGEST_QUOTE) -> Quote:
    if (more := len(text) - most) > 0:
        text = f"{text[:most]}… [{counted(more, 'more character')}]"
    return Quote(text.strip())
