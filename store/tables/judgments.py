"""Judgments with their facts and traces."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from sqlite_utils import Database

from engine.records import Call, CallUse, Cause, Fact, Judgment, Reason, Verdict
from engine.records.judgments import UNDECIDED_REASONS
from engine.text.unicode import well_formed
from store.connection import key_list, transaction
from store.tables.calls import Calls
from store.tables.texts import Texts

# Counted on each sample, so that finding the disagreements does not read every judgment.
_TALLY = """UPDATE samples SET (successes, no_successes, no_verdicts) = (
    SELECT count(*) FILTER (WHERE verdict = 'success'),
           count(*) FILTER (WHERE verdict = 'no_success'),
           count(*) FILTER (WHERE verdict = 'no_verdict')
    FROM judgments WHERE sample = samples.key)"""
_TALLIED = (Verdict.SUCCESS, Verdict.NO_SUCCESS, Verdict.NO_VERDICT)
_BOOLEANS = {"true": True, "false": False}


class Judgments:
    def __init__(self, db: Database, texts: Texts, calls: Calls) -> None:
        self._db = db
        self._sql = db.conn
        self._texts = texts
        self._calls = calls

    def save(self, sample: int, judgments: Iterable[tuple[int, Judgment]]) -> None:
        """Store (column id, judgment) pairs. One replaces a `no_verdict`, and never a verdict."""
        with transaction(self._db):
            stored = dict(
                self._sql.execute(
                    "SELECT column_id, verdict FROM judgments WHERE sample = ?", (sample,)
                )
            )
            for column, judgment in judgments:
                if stored.get(column) == Verdict.NO_VERDICT:
                    self._sql.execute(
                        "DELETE FROM judgments WHERE sample = ? AND column_id = ?", (sample, column)
                    )
                elif column in stored:
                    continue
                self._insert(sample, column, judgment)
                stored[column] = judgment.verdict
            self._sql.execute(
                "UPDATE samples SET (successes, no_successes, no_verdicts) = (?, ?, ?) "
                "WHERE key = ?",
                (*map(list(stored.values()).count, _TALLIED), sample),
            )

    def _insert(self, sample: int, column: int, judgment: Judgment) -> None:
        key = (sample, column)
        reasons = ",".join(judgment.reasons) or None
        self._sql.execute(
            "INSERT INTO judgments VALUES (?, ?, ?, ?, ?, ?)",
            (*key, judgment.verdict, judgment.score, judgment.cause, reasons),
        )
        detail = None if judgment.detail is None else self._texts.pack(dict(judgment.detail))
        if judgment.explanation or detail or judgment.judged_at:
            self._sql.execute(
                "INSERT INTO traces VALUES (?, ?, ?, ?, ?)",
                (*key, judgment.judged_at, well_formed(judgment.explanation), detail),
            )
        for name, value in judgment.facts.items():
            stored = str(value).lower() if isinstance(value, bool) else value
            self._sql.execute("INSERT INTO facts VALUES (?, ?, ?, ?)", (*key, name, stored))
        for position, use in enumerate(judgment.calls):
            call = use.call.id or self._calls.adopt(use.call)
            self._sql.execute(
                "INSERT INTO call_uses VALUES (?, ?, ?, ?, ?, ?, ?)",
                (*key, position, call, use.stage, use.step, use.cached),
            )

    def replace(self, sample: int, column: int, judgment: Judgment | None) -> None:
        """Change or delete one judgment of a column that is derived from another."""
        with transaction(self._db):
            self._sql.execute(
                "DELETE FROM judgments WHERE sample = ? AND column_id = ?", (sample, column)
            )
            self.save(sample, [(column, judgment)] if judgment else [])

    def clear(self, column: int) -> None:
        """Empty a column that is derived from others, before it is computed again."""
        with transaction(self._db):
            self._sql.execute("DELETE FROM judgments WHERE column_id = ?", (column,))
            self._sql.execute(_TALLY)

    def expect(self, column: int, samples: Iterable[int]) -> None:
        """Note the samples that a run sets out to judge, so that stopping it leaves them unknown.

        This replaces what an earlier run left unfinished in the same datasets.
        """
        chosen = {"column": column, "samples": key_list(samples)}
        with transaction(self._db):
            self._sql.execute(
                """DELETE FROM expected WHERE column_id = :column AND sample IN (
                    SELECT key FROM samples WHERE dataset IN (
                        SELECT dataset FROM samples
                        WHERE key IN (SELECT value FROM json_each(:samples))))""",
                chosen,
            )
            self._sql.execute(
                """INSERT INTO expected SELECT value, :column FROM json_each(:samples)
                EXCEPT SELECT sample, column_id FROM judgments WHERE column_id = :column""",
                chosen,
            )

    def settled(self, sample: int, *, failures_too: bool = False) -> set[str]:
        """The names of the columns that have a verdict on this sample."""
        rows = self._sql.execute(
            """SELECT name FROM judgments JOIN columns ON id = column_id
            WHERE sample = ? AND (verdict != 'no_verdict' OR ?)""",
            (sample, failures_too),
        )
        return {name for (name,) in rows}

    def count_by_verdict(self, samples: Iterable[int], column: str) -> dict[str, int]:
        rows = self._sql.execute(
            """SELECT verdict, count(*) FROM judgments JOIN columns ON id = column_id
            WHERE name = ? AND sample IN (SELECT value FROM json_each(?)) GROUP BY 1""",
            (column, key_list(samples)),
        )
        return dict(rows)

    def move_threshold(self, column: int, threshold: float) -> None:
        """Decide a column's verdicts again from its stored scores."""
        with transaction(self._db):
            self._sql.execute("UPDATE columns SET threshold = ? WHERE id = ?", (threshold, column))
            self._sql.execute(
                """UPDATE judgments SET verdict = CASE
                    WHEN score > ? THEN 'success' WHEN reasons = ? THEN 'undecided'
                    ELSE 'no_success' END
                WHERE column_id = ? AND score IS NOT NULL""",
                (threshold, ",".join(UNDECIDED_REASONS), column),
            )
            self._sql.execute(_TALLY)

    def of(self, sample: int, *, detail: bool = True, calls: bool = True) -> dict[int, Judgment]:
        """A sample's judgments by column id."""
        facts: dict[int, dict[str, Fact]] = defaultdict(dict)
        for column, name, value in self._sql.execute(
            "SELECT column_id, name, value FROM facts WHERE sample = ?", (sample,)
        ):
            facts[column][name] = _BOOLEANS.get(value, value)
        uses = self.uses(sample, self._calls.get) if calls else {}
        rows = self._sql.execute(
            """SELECT column_id, verdict, score, cause, reasons, explanation, iif(?, detail, NULL),
            judged_at FROM judgments LEFT JOIN traces USING (sample, column_id) WHERE sample = ?""",
            (detail, sample),
        ).fetchall()
        return {
            column: Judgment(
                verdict=Verdict(verdict),
                score=score,
                cause=Cause(cause) if cause else None,
                reasons=read_reasons(reasons),
                explanation=explanation or "",
                facts=facts[column],
                detail=self._texts.unpack(packed) if packed else None,
                calls=uses.get(column, ()),
                judged_at=judged_at,
            )
            for column, verdict, score, cause, reasons, explanation, packed, judged_at in rows
        }

    def verdicts(self, sample: int) -> dict[str, Verdict]:
        """By the column's name."""
        rows = self._sql.execute(
            "SELECT name, verdict FROM judgments JOIN columns ON id = column_id WHERE sample = ?",
            (sample,),
        )
        return {name: Verdict(verdict) for name, verdict in rows}

    def uses(self, sample: int, call_of: Callable[[int], Call]) -> dict[int, tuple[CallUse, ...]]:
        """The calls behind a sample's judgments, by column id. `call_of` reads one by its id."""
        uses = defaultdict(list)
        for column, call, stage, step, cached in self._sql.execute(
            """SELECT column_id, call, stage, step, cached FROM call_uses
            WHERE sample = ? ORDER BY column_id, position""",
            (sample,),
        ).fetchall():
            use = CallUse(call=call_of(call), stage=stage, step=step, cached=bool(cached))
            uses[column].append(use)
        return {column: tuple(each) for column, each in uses.items()}


def read_reasons(stored: str | None) -> tuple[Reason, ...]:
    return tuple(map(Reason, stored.split(","))) if stored else ()
