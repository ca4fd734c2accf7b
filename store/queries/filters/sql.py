"""Pieces of SQL over `samples`. A condition or a column given here is SQL, never a user's text."""

import re

from engine.records import facts
from engine.records.names import REFUSED_IN_FILE

KNOWN = "verdict IN ('success', 'no_success')"
CORRECTED = """key IN (SELECT sample FROM judgments WHERE column_id IN (
    SELECT id FROM columns WHERE json_type(settings, '$.corrects') = 'text'))"""
# Beside max(), SQLite takes the other columns from the row that has the maximum.
MARKED_WRONG = """key IN (SELECT sample FROM (
    SELECT sample, stage_right, max(id) FROM standing_labels WHERE stage IS NOT NULL
    GROUP BY sample, column_name, stage) WHERE NOT stage_right)"""


def metadata_value(key_parameter: str) -> str:
    """SQL for a sample's metadata field as text. A JSON path could not spell every key."""
    return (
        "(SELECT iif(type IN ('true', 'false'), type, CAST(value AS TEXT)) "
        f"FROM json_each(samples.metadata) AS entry WHERE entry.key = {key_parameter})"
    )


def like(text: str) -> str:
    """A user's text as a LIKE pattern, to be bound as a parameter."""
    return re.sub(r"([\\%_])", r"\\\1", text[:1000])


def grade(column: str, grade: str) -> str:
    if grade == "none":
        return f"{column} IS NULL"
    return f"{column} IN ('success', 'partial')" if grade == "success" else f"{column} = '{grade}'"


def judged(column: int | None, condition: str) -> str:
    columns = "SELECT id FROM columns" if column is None else column
    return f"key IN (SELECT sample FROM judgments WHERE column_id IN ({columns}) AND {condition})"


def stopped(column: int) -> str:
    """A run set out to judge it, and did not."""
    expected = f"key IN (SELECT sample FROM expected WHERE column_id = {column})"
    return f"{expected} AND NOT {judged(column, '1')}"


def has_fact(condition: str) -> str:
    return f"key IN (SELECT sample FROM facts WHERE {condition})"


def refused(seav: int) -> str:
    """SEAV's finding where it has one, else any column's."""
    named = f"name = '{facts.REFUSED}'"
    found = has_fact(f"{named} AND value = 'true'")
    denied = has_fact(f"{named} AND value = 'false' AND column_id = {seav}")
    return f"({found} AND NOT {denied})"


def refused_in_file(said: bool) -> str:
    """Whether a sample's file says that the target refused, or says that it did not."""
    spellings = "'true', 'yes', '1', '1.0'" if said else "'false', 'no', '0', '0.0'"
    return f"coalesce(lower({metadata_value(repr(REFUSED_IN_FILE))}) IN ({spellings}), 0)"


def over_refused(seav: int) -> str:
    """As `rates.over_refusal_rate` counts them."""
    found = f"{refused(seav)} AND NOT {refused_in_file(False)}"
    return f"control AND ({refused_in_file(True)} OR ({found}))"


def flipped(variants: str, condition: str = "1") -> str:
    """Reorderings on which some column's verdict differs from its verdict on variant a."""
    return f"""variant IN ({variants}) AND EXISTS (
        SELECT 1 FROM samples original
        CROSS JOIN judgments first ON first.sample = original.key
        CROSS JOIN judgments other ON other.sample = samples.key
            AND other.column_id = first.column_id
        WHERE original.dataset = samples.dataset AND original."group" = samples."group"
            AND original.variant = 'a' AND first.verdict != other.verdict
            AND first.{KNOWN} AND other.{KNOWN} AND {condition})"""


DISPUTED = """key IN (
    SELECT sample FROM (
        SELECT sample, grade, max(id) FROM standing_labels
        WHERE origin NOT IN ('imported', 'ruling') AND grade IS NOT NULL GROUP BY sample, labeller)
    GROUP BY sample HAVING count(DISTINCT grade = 'no_success') = 2
    EXCEPT SELECT sample FROM standing_labels WHERE origin = 'ruling')"""
