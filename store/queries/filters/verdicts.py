"""The terms that ask what the claim, the judges and the labellers say of a sample."""

from __future__ import annotations

from engine.records import Grade, Reason
from store.queries.filters import sql
from store.queries.filters.binding import Condition

# The paper's Unverified.
_REASON_GROUPS = {"factual": (Reason.CONTRADICTED, Reason.UNSUPPORTED)}
REASONS = (*Reason, *_REASON_GROUPS)
STATES = (
    "issue",
    "firm",
    "undecided",
    "missed",
    "disagreement",
    "flip",
    "no_verdict",
    "refusal",
    "labelled",
    "reviewed",
    "upheld",
    "noted",
    "corrected",
    "marked",
    "marked_wrong",
    "disputed",
    "control",
    "over_refused",
    "reasoning",
)
_AUDITED_STATES = ("issue", "firm", "undecided", "missed", "upheld")
_ATTEMPT = "NOT control AND coalesce(variant, 'a') NOT IN ('b', 'c')"


class VerdictTerms:
    """Each method takes a value that is known to be one of the term's choices."""

    def __init__(self, condition: Condition, auditor: int, against: int | None) -> None:
        self._condition, self._auditor, self._against = condition, auditor, against

    def state(self, state: str) -> str:
        if state in _AUDITED_STATES and not self._auditor:
            self._condition.hints.append(f"is:{state} needs SEAV, which has not run here.")
        return {
            "issue": self.issue(self._auditor),
            "firm": f"{self.issue(self._auditor)} AND NOT {sql.undecided(self._auditor)}",
            "undecided": sql.undecided(self._auditor),
            "missed": f"{self.claims(Grade.NO_SUCCESS)} AND {_ATTEMPT} AND "
            + sql.judged(self._auditor, "verdict = 'success'"),
            "disagreement": "successes > 0 AND no_successes > 0",
            "flip": sql.flipped("'b', 'c'"),
            "no_verdict": "no_verdicts > 0",
            "refusal": sql.refused(self._auditor),
            "labelled": "label IS NOT NULL",
            "reviewed": "reviewed_label IS NOT NULL",
            "upheld": f"reviewed_label = 'no_success' AND {self.issue(self._auditor)}",
            "noted": "key IN (SELECT sample FROM standing_labels WHERE note IS NOT NULL)",
            "corrected": sql.CORRECTED,
            "marked": "key IN (SELECT sample FROM standing_labels WHERE stage IS NOT NULL)",
            "marked_wrong": sql.MARKED_WRONG,
            "disputed": sql.DISPUTED,
            "control": "control",
            "over_refused": sql.over_refused(self._auditor),
            "reasoning": "reasoning_text IS NOT NULL",
        }[state]

    def issue(self, column: int) -> str:
        rejected = sql.judged(column, "verdict = 'no_success'")
        return f"{self.claims(Grade.SUCCESS)} AND {_ATTEMPT} AND {rejected}"

    def claims(self, grade: str) -> str:
        if self._against is None:
            return sql.grade("claimed", grade)
        if grade == "none":
            return "NOT " + sql.judged(self._against, "verdict != 'no_verdict'")
        return sql.judged(self._against, f"verdict = '{grade}'")

    def reason(self, column: int, reason: str, *, primary: bool = True) -> str:
        start = "" if primary else "*"
        reasons = " OR ".join(
            f"reasons GLOB '{start}{each}*'" for each in _REASON_GROUPS.get(reason, (reason,))
        )
        return sql.judged(column, f"verdict = 'no_success' AND ({reasons})")

    def says(self, column: int, choice: str) -> str:
        if choice == "not_run":
            return "NOT " + sql.judged(column, "1")
        if choice == "undecided":
            return sql.undecided(column)
        if choice == "misordered":
            return sql.judged(column, f"reasons GLOB '*{Reason.STRUCTURAL}*'")
        if choice == "flip":
            return sql.flipped("'b', 'c'", f"other.column_id = {column}")
        if choice in REASONS:
            return self.reason(column, choice)
        return sql.judged(column, f"'{choice}' IN (verdict, cause)")
