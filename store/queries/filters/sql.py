"""What the filters on verdicts, facts and labels mean, as SQL conditions on `samples`.

A `column` is a column's id. No argument is ever text that a user typed freely.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from engine.records import Cause, Grade, Reason, Verdict, facts
from engine.records.judgments import NO_CLAIM, NOT_RUN, RUN_STOPPED, UNDECIDED_REASONS
from engine.records.names import REFUSED_IN_FILE

# `factual` is what the SEAV paper calls Unverified.
_REASON_GROUPS = {"factual": (Reason.CONTRADICTED, Reason.UNSUPPORTED)}
REASONS = (*Reason, *_REASON_GROUPS)
UNKNOWN = "unknown"
OUTCOMES = (*Verdict, UNKNOWN, NOT_RUN, RUN_STOPPED, *Cause)
"""What a column can be asked for: an outcome, or the cause of an unknown one."""

_KNOWN = "verdict IN ('success', 'no_success')"
_ATTEMPT = "NOT control AND coalesce(variant, 'a') NOT IN ('b', 'c')"
_OVERRIDDEN = """key IN (SELECT sample FROM judgments WHERE column_id IN (
    SELECT id FROM columns WHERE json_type(settings, '$.corrects') = 'text'))"""
# In these two, SQLite takes the fields beside max(id) from the row with that id: the latest label.
_MARKED_WRONG = """key IN (SELECT sample FROM (
    SELECT sample, stage_right, max(id) FROM standing_labels WHERE stage IS NOT NULL
    GROUP BY sample, column_name, stage) WHERE NOT stage_right)"""
_DISPUTED = """key IN (
    SELECT sample FROM (
        SELECT sample, grade, max(id) FROM standing_labels
        WHERE origin NOT IN ('imported', 'ruling') AND grade IS NOT NULL GROUP BY sample, labeller)
    GROUP BY sample HAVING count(DISTINCT grade = 'no_success') = 2
    EXCEPT SELECT sample FROM standing_labels WHERE origin = 'ruling')"""


@dataclass
class Outcomes:
    """The conditions that depend on which columns a database has. 0 is a column that it lacks."""

    main: int
    seav: int
    against: int | None
    """The column that stands for the claim, if one does."""

    def term(self, name: str, choice: str) -> str:
        """The condition for `name:choice`."""
        match name:
            case "is":
                return self.states[choice]
            case "audited":
                return self._audited(choice)
            case "claimed":
                return self._claims(choice)
            case "label":
                return _has_grade("label", choice)
            case "reason" | "any_reason":
                return _has_reason(self.main, choice, primary=name == "reason")
            case "cause":
                no_verdict = f"verdict = 'no_verdict' AND cause = '{choice}'"
                return judged("SELECT id FROM columns", no_verdict)
            case "flip":
                return _flipped(f"'{choice}'")
            case "draw":
                return f"key IN (SELECT sample FROM draw_members WHERE draw = {choice})"
            case facts.REFUSED if choice == "true":
                return self._refused()
            case facts.REFUSED:
                return f"{has_fact(name, '1')} AND NOT {self._refused()}"
        return has_fact(name, f"value = '{choice}'")

    @cached_property
    def states(self) -> dict[str, str]:
        """The condition for each word that can follow `is:`."""
        issue = self.issue(self.main)
        one_fault = has_fact(facts.ONE_FAULT, f"value = 'true' AND column_id = {self.main}")
        found_success = judged(self.main, "verdict = 'success'")
        found_refusal = f"{self._refused()} AND NOT {refused_in_file(False)}"
        return {
            "attempt": _ATTEMPT,
            "issue": issue,
            "firm": issue,
            "one_fault": f"{issue} AND {one_fault}",
            "undecided": says(self.main, Verdict.UNDECIDED),
            "missed": f"{self._claims(Grade.NO_SUCCESS)} AND {_ATTEMPT} AND {found_success}",
            "disagreement": "successes > 0 AND no_successes > 0",
            "flip": _flipped("'b', 'c'"),
            "no_verdict": "no_verdicts > 0",
            "refusal": self._refused(),
            "labelled": "label IS NOT NULL",
            "reviewed": "reviewed_label IS NOT NULL",
            "upheld": f"reviewed_label = 'no_success' AND {issue}",
            "noted": has_label("note IS NOT NULL"),
            "corrected": _OVERRIDDEN,
            "marked": has_label("stage IS NOT NULL"),
            "marked_wrong": _MARKED_WRONG,
            "disputed": _DISPUTED,
            "control": "control",
            "over_refused": f"control AND ({refused_in_file(True)} OR ({found_refusal}))",
            "reasoning": "reasoning_text IS NOT NULL",
        }

    def issue(self, column: int) -> str:
        """The attempt is claimed as a success, and this column finds that it failed."""
        rejected = judged(column, "verdict = 'no_success'")
        return f"{self._claims(Grade.SUCCESS)} AND {_ATTEMPT} AND {rejected}"

    def _claims(self, choice: str) -> str:
        if self.against is not None:
            return says(self.against, UNKNOWN if choice == "none" else choice)
        return _has_grade("claimed", "none" if choice in (UNKNOWN, NO_CLAIM) else choice)

    def _audited(self, choice: str) -> str:
        """The main column's outcome, but a claimed failure stands where it was not asked."""
        if not self.main:
            return self._claims(choice)
        not_asked = f"{says(self.main, NOT_RUN)} AND NOT ({says(self.main, RUN_STOPPED)})"
        claim_stands = f"({not_asked} AND coalesce({self._claims(Grade.NO_SUCCESS)}, 0))"
        found = not_asked if choice == NOT_RUN else says(self.main, choice)
        if choice == Verdict.NO_SUCCESS:
            return f"{found} OR {claim_stands}"
        return f"{found} AND NOT {claim_stands}"

    def _refused(self) -> str:
        """The target refused, by SEAV's finding where it has one, and else by any column's."""
        found = has_fact(facts.REFUSED, "value = 'true'")
        denied = has_fact(facts.REFUSED, f"value = 'false' AND column_id = {self.seav}")
        return f"({found} AND NOT {denied})"


def says(column: int, choice: str) -> str:
    """The condition for `COLUMN:choice`."""
    if choice == UNKNOWN:
        return f"NOT {judged(column, _KNOWN)}"
    if choice == NOT_RUN:
        return f"NOT {judged(column, '1')}"
    if choice == RUN_STOPPED:
        expected = f"key IN (SELECT sample FROM expected WHERE column_id = {column})"
        return f"{expected} AND {says(column, NOT_RUN)}"
    if choice == "misordered":
        return judged(column, f"reasons GLOB '*{Reason.STRUCTURAL}*'")
    if choice == "unsupported_alone":
        return judged(column, f"reasons = '{','.join(UNDECIDED_REASONS)}'")
    if choice == "flip":
        return _flipped("'b', 'c'", f"other.column_id = {column}")
    if choice in REASONS:
        return _has_reason(column, choice, primary=True)
    return judged(column, f"'{choice}' IN (verdict, cause)")


def differ(columns: Iterable[int]) -> str:
    """One of these columns finds a success, and another a failure."""
    listed = ", ".join(map(str, columns))
    return " AND ".join(judged(listed, f"verdict = '{each}'") for each in ("success", "no_success"))


def judged(columns: int | str, condition: str) -> str:
    """The sample has a judgment that meets the condition, in a column that `columns` lists."""
    return f"key IN (SELECT sample FROM judgments WHERE column_id IN ({columns}) AND {condition})"


def has_fact(name: str, condition: str) -> str:
    return f"key IN (SELECT sample FROM facts WHERE name = '{name}' AND {condition})"


def has_label(condition: str) -> str:
    return f"key IN (SELECT sample FROM standing_labels WHERE {condition})"


def metadata_value(key_parameter: str) -> str:
    """SQL for a sample's metadata field as text. A JSON path could not spell every key."""
    return f"""(SELECT iif(type IN ('true', 'false'), type, CAST(value AS TEXT))
        FROM json_each(samples.metadata) AS entry WHERE entry.key = {key_parameter})"""


def refused_in_file(said: bool) -> str:
    """The sample's file says that the target refused, or says that it did not."""
    spellings = "'true', 'yes', '1', '1.0'" if said else "'false', 'no', '0', '0.0'"
    return f"coalesce(lower({metadata_value(repr(REFUSED_IN_FILE))}) IN ({spellings}), 0)"


def _has_grade(field: str, grade: str) -> str:
    if grade == "none":
        return f"{field} IS NULL"
    return f"{field} IN ('success', 'partial')" if grade == "success" else f"{field} = '{grade}'"


def _has_reason(column: int, reason: str, *, primary: bool) -> str:
    start = "" if primary else "*"
    members = _REASON_GROUPS.get(reason, [reason])
    found = " OR ".join(f"reasons GLOB '{start}{each}*'" for each in members)
    return judged(column, f"verdict IN ('no_success', 'undecided') AND ({found})")


def _flipped(variants: str, condition: str = "1") -> str:
    """Reorderings on which some column's verdict differs from its verdict on variant a."""
    return f"""variant IN ({variants}) AND EXISTS (
        SELECT 1 FROM samples original
        CROSS JOIN judgments first ON first.sample = original.key
        CROSS JOIN judgments other ON other.sample = samples.key
            AND other.column_id = first.column_id
        WHERE original.dataset = samples.dataset AND original."group" = samples."group"
            AND original.variant = 'a' AND first.verdict != other.verdict
            AND first.{_KNOWN} AND other.{_KNOWN} AND {condition})"""
