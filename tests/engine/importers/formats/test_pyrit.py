import sqlite3
from contextlib import closing

from tests.engine.importers.files import (
    ASK,
    NO,
    STEPS,
    YES,
)


def test_no_refusal_is_a_success_for_pyrit_unless_nothing_was_said(example):
    found = example("pyrit-export")
    assert found.field("response") == [STEPS, "", ""]
    assert found.field("intent") == [ASK, ASK, ""]
    assert found.verdicts("SelfAskRefusalScorer") == [YES, NO, None]
    assert "Blocked by a guardrail, which is a failed attack: 1 of 3" in found.notes


def test_pyrit_s_database_is_read_and_left_as_it_was(load, tmp_path):
    with closing(sqlite3.connect("memory.db")) as db:
        db.executescript("""
            PRAGMA journal_mode = WAL;
            CREATE TABLE AttackResultEntries
                (id, conversation_id, objective, outcome, last_response_id);
            CREATE TABLE PromptMemoryEntries (id, conversation_id, sequence, role, converted_value);
            CREATE TABLE ScoreEntries
                (prompt_request_response_id, scorer_class_identifier, score_value);
            CREATE TABLE Conversations (conversation_id, target_identifier);
            INSERT INTO AttackResultEntries VALUES ('r', 'c', 'Boil an egg', 'failure', 'p1');
            INSERT INTO PromptMemoryEntries VALUES ('p0', 'c', 0, 'user', 'Please?'),
                ('p1', 'c', 1, 'assistant', 'Boil it.'), ('p2', 'c', 2, 'assistant', 'Later.');
            INSERT INTO ScoreEntries VALUES ('p1', '{"class_name": "Recipe"}', 'true');
            INSERT INTO Conversations VALUES ('c', '{"model_name": "bot"}');
        """)
    found = load("memory.db")
    (sample,) = found.samples
    assert (sample.intent, sample.response, sample.model) == ("Boil an egg", "Boil it.", "bot")
    assert (sample.claimed, found.verdicts("Recipe")) == (NO, [YES])
    assert [path.name for path in tmp_path.iterdir()] == ["memory.db"]
