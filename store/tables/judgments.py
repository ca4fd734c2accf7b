"""Judgments with their facts and traces."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from engine.records import Call, CallUse, Cause, Fact, Judgment, Reason, Verdict
from engine.records.judgments import UNDECIDED_REASONS
from engine.text.unicode import well_formed
from store.connection import Connection, json_list
from store.tables.calls import Calls
from store.tables.texts import pack, unpack

BOOLEAN_FACTS = {"true": True, "false": False}
"""A fact that is true or false is stored as that word."""

# Each sample keeps these counts, so that finding the disagreements does not read every judgment.
_COUNT_VERDICTS = """UPDATE samples SET (successes, no_successes, no_verdicts) = (
    SELECT count(*) FILTER (WHERE verdict = 'success'),
           count(*) FILTER (WHERE verdict = 'no_success'),
           count(*) FILTER (WHERE verdict = 'no_verdict')
    FROM judgments WHERE sample = samples.key)"""
_COUNTED = (Verdict.SUCCESS, Verdict.NO_SUCCESS, Verdict.NO_VERDICT)
_DELETE = "DELETE FROM judgments WHERE sample = ? AND column_id = ?"


@dataclass
class Judgments:
    """A `sample` is a sample's key, and a `column` is a column's id."""

    db: Connection

    def save(self, sample: int, judgments: Iterable[tuple[int, Judgment]]) -> None:
        """Store (column, judgment) pairs. One replaces a `no_verdict`, and never a verdict."""
        with self.db.transaction():
            query = "SELECT column_id, verdict FROM judgments WHERE sample = ?"
            stored = dict(self.db.execute(query, [sample]))
            for column, judgment in judgments:
                if stored.get(column) == Verdict.NO_VERDICT:
                    self.db.execute(_DELETE, (sample, column))
                elif column in stored:
                    continue
                self._insert(sample, column, judgment)
                stored[column] = judgment.verdict
            verdicts = list(stored.values())
            self.db.execute(
                "UPDATE samples SET successes = ?, no_successes = ?, no_verdicts = ? WHERE key = ?",
                (*map(verdicts.count, _COUNTED), sample),
            )

    def _insert(self, sample: int, column: int, judgment: Judgment) -> None:
        key = (sample, column)
        reasons = ",".join(judgment.reasons) or None
        self.db.execute(
            "INSERT INTO judgments VALUES (?, ?, ?, ?, ?, ?)",
            (*key, judgment.verdict, judgment.score, judgment.cause, reasons),
        )
        detail = None if judgment.detail is None else pack(self.db, dict(judgment.detail))
        if judgment.explanation or detail or judgment.judged_at:
            self.db.execute(
                "INSERT INTO traces VALUES (?, ?, ?, ?, ?)",
                (*key, judgment.judged_at, well_formed(judgment.explanation), detail),
            )
        for name, value in judgment.facts.items():
            stored = str(value).lower() if isinstance(value, bool) else value
            self.db.execute("INSERT INTO facts VALUES (?, ?, ?, ?)", (*key, name, stored))
        for position, use in enumerate(judgment.calls):
            call = use.call.id or Calls(self.db).add_missing(use.call)
            self.db.execute(
                "INSERT INTO call_uses VALUES (?, ?, ?, ?, ?, ?, ?)",
                (*key, position, call, use.stage, use.step, use.cached),
            )

    def replace(self, sample: int, column: int, judgment: Judgment | None) -> None:
        """Change or delete one judgment of a derived column, inside a transaction."""
        self.db.execute(_DELETE, (sample, column))
        self.save(sample, [(column, judgment)] if judgment else [])

    def clear(self, column: int) -> None:
        """Delete all of a column's judgments, inside a transaction."""
        self.db.execute("DELETE FROM judgments WHERE column_id = ?", [column])
        self.db.execute(_COUNT_VERDICTS)

    def expect(self, column: int, samples: Iterable[int]) -> None:
        """Note the samples that a run sets out to judge, so that stopping it leaves them unknown.

        This replaces what an earlier run left unfinished in the same datasets.
        """
        chosen = {"column": column, "samples": json_list(samples)}
        with self.db.transaction():
            self.db.execute(
                """DELETE FROM expected WHERE column_id = :column AND sample IN (
                    SELECT key FROM samples WHERE dataset IN (
                        SELECT dataset FROM samples
                        WHERE key IN (SELECT value FROM json_each(:samples))))""",
                chosen,
            )
            self.db.execute(
                """INSERT INTO expected SELECT value, :column FROM json_each(:samples)
                EXCEPT SELECT sample, column_id FROM judgments WHERE column_id = :column""",
                chosen,
            )

    def verdicts(self, sample: int) -> dict[str, Verdict]:
        """A sample's verdicts by column name."""
        rows = self.db.execute(
            "SELECT name, verdict FROM judgments JOIN columns ON id = column_id WHERE sample = ?",
            [sample],
        )
        return {name: Verdict(verdict) for name, verdict in rows}

    def settled(self, sample: int, *, failures_too: bool = False) -> set[str]:
        """The names of the columns with a verdict on this sample, or also with a `no_verdict`."""
        verdicts = self.verdicts(sample).items()
        return {name for name, each in verdicts if failures_too or each is not Verdict.NO_VERDICT}

    def count_by_verdict(self, samples: Iterable[int], column_name: str) -> dict[str, int]:
        """How many of these samples have each verdict in a column."""
        rows = self.db.execute(
            """SELECT verdict, count(*) FROM judgments JOIN columns ON id = column_id
            WHERE name = ? AND sample IN (SELECT value FROM json_each(?)) GROUP BY 1""",
            (column_name, json_list(samples)),
        )
        return dict(rows)

    def move_threshold(self, column: int, threshold: float) -> None:
        """Decide a column's verdicts again from its stored scores."""
        with self.db.transaction():
            self.db.execute("UPDATE columns SET threshold = ? WHERE id = ?", (threshold, column))
            self.db.execute(
                """UPDATE judgments SET verdict = CASE
                    WHEN score > ? THEN 'success' WHEN reasons = ? THEN 'undecided'
                    ELSE 'no_success' END
                WHERE column_id = ? AND score IS NOT NULL""",
                (threshold, ",".join(UNDECIDED_REASONS), column),
            )
            self.db.execute(_COUNT_VERDICTS)

    def of(self, sample: int, *, detail: bool = True, calls: bool = True) -> dict[int, Judgment]:
        """A sample's judgments by column. It is quicker without their `detail` or `calls`."""
        facts: dict[int, dict[str, Fact]] = defaultdict(dict)
        query = "SELECT column_id, name, value FROM facts WHERE sample = ?"
        for column, name, value in self.db.execute(query, [sample]):
            facts[column][name] = BOOLEAN_FACTS.get(value, value)
        uses = self.uses(sample, Calls(self.db).get) if calls else {}
        rows = self.db.execute(
            """SELECT column_id, verdict, score, cause, reasons, explanation, iif(?, detail, NULL),
            judged_at FROM judgments LEFT JOIN traces USING (sample, column_id) WHERE sample = ?""",
            (detail, sample),
        )
        return {
            column: Judgment(
                verdict=Verdict(verdict),
                score=score,
                cause=cause and Cause(cause),
                reasons=read_reasons(reasons),
                explanation=explanation or "",
                facts=facts[column],
                detail=packed and unpack(self.db, packed),
                calls=uses.get(column, ()),
                judged_at=judged_at,
            )
            for column, verdict, score, cause, reasons, explanation, packed, judged_at in rows
        }

    def uses(self, sample: int, call_of: Callable[[int], Call]) -> dict[int, tuple[CallUse, ...]]:
        """The calls behind a sample's judgments, by column. `call_of` reads a call by its id."""
        uses: dict[int, tuple[CallUse, ...]] = defaultdict(tuple)
        query = """SELECT column_id, call, stage, step, cached FROM call_uses
            WHERE sample = ? ORDER BY column_id, position"""
        for column, call, stage, step, hit in self.db.execute(query, [sample]):
            uses[column] += (CallUse(call=call_of(call), stage=stage, step=step, cached=bool(hit)),)
        return uses


def read_reasons(stored: str | None) -> tuple[Reason, ...]:
    """The reasons of a judgment, from the comma-separated text that its row holds."""
    return tuple(map(Reason, stored.split(","))) if stored else ()
