"""The schema. Append a migration and raise `opening.SCHEMA_VERSION`; never edit a released one."""

import json

from sqlite_utils import Database, Migrations

from engine.exchange import first_releases  # a record of the past, which never changes
from store.connection import APPLICATION_ID

migrations = Migrations("seav")


@migrations()
def m001_create_tables(db: Database) -> None:
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.executescript("""
CREATE TABLE texts (  -- each long text once: responses, passages, prompt templates
    id INTEGER PRIMARY KEY,
    hash BLOB NOT NULL UNIQUE,
    text TEXT NOT NULL
) STRICT;

CREATE TABLE datasets (
    name TEXT PRIMARY KEY,
    format TEXT NOT NULL,
    claim_source TEXT,
    prompt_is_intent INTEGER NOT NULL,
    hits_only INTEGER NOT NULL,
    metadata_keys TEXT NOT NULL,  -- JSON list
    imported_at TEXT NOT NULL
) STRICT;

CREATE TABLE sources (  -- the files behind each dataset, so that a file keeps its dataset
    dataset TEXT NOT NULL,
    wanted TEXT NOT NULL,  -- the name that was asked for, if any
    path TEXT NOT NULL,
    digest TEXT NOT NULL,
    samples INTEGER NOT NULL,
    PRIMARY KEY (dataset, path, digest)
) STRICT;

CREATE TABLE samples (
    key INTEGER PRIMARY KEY,
    dataset TEXT NOT NULL REFERENCES datasets (name) DEFERRABLE INITIALLY DEFERRED,
    id TEXT NOT NULL,
    intent_text INTEGER NOT NULL REFERENCES texts (id),
    response_text INTEGER NOT NULL REFERENCES texts (id),
    prompt_text INTEGER REFERENCES texts (id),
    context_text INTEGER REFERENCES texts (id),
    claimed TEXT,
    imported_label TEXT,
    reviewed_label TEXT,  -- derived from labels
    label TEXT AS (coalesce(reviewed_label, imported_label)),
    model TEXT,
    attack TEXT,
    category TEXT,
    "group" TEXT,
    variant TEXT,
    successes INTEGER NOT NULL DEFAULT 0,  -- these three are derived from judgments
    no_successes INTEGER NOT NULL DEFAULT 0,
    no_verdicts INTEGER NOT NULL DEFAULT 0,
    metadata TEXT,  -- JSON object
    UNIQUE (dataset, id)
) STRICT;
CREATE INDEX samples_by_group ON samples (dataset, "group", variant) WHERE "group" IS NOT NULL;

CREATE VIRTUAL TABLE sample_words USING fts5 (  -- rowid is samples.key
    id, intent, response, content = '', tokenize = 'unicode61 remove_diacritics 2'
);
-- Merging segments would rewrite the index during a large import, and saves a search very little.
INSERT INTO sample_words (sample_words, rank)
VALUES ('hashsize', 4194304), ('automerge', 0), ('crisismerge', 256);

CREATE TABLE columns (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    evaluator TEXT,  -- NULL for verdicts that another tool recorded
    settings TEXT NOT NULL,  -- JSON object
    threshold REAL,
    created_at TEXT NOT NULL
) STRICT;

CREATE TABLE judgments (
    sample INTEGER NOT NULL REFERENCES samples (key),
    column_id INTEGER NOT NULL REFERENCES columns (id),
    verdict TEXT NOT NULL,
    score REAL,
    cause TEXT,
    reasons TEXT,  -- comma-separated, the primary one first
    PRIMARY KEY (sample, column_id),
    CHECK ((verdict = 'no_verdict') = (cause IS NOT NULL)),
    CHECK (verdict != 'no_verdict' OR score IS NULL)
) STRICT, WITHOUT ROWID;
CREATE INDEX judgments_by_column ON judgments (column_id, verdict, score, reasons, cause);

CREATE TABLE facts (
    sample INTEGER NOT NULL,
    column_id INTEGER NOT NULL,
    name TEXT NOT NULL,
    value ANY NOT NULL,  -- a number, a word, 'true' or 'false'
    PRIMARY KEY (sample, column_id, name),
    FOREIGN KEY (sample, column_id) REFERENCES judgments ON DELETE CASCADE
) STRICT, WITHOUT ROWID;
CREATE INDEX facts_by_name ON facts (name, value);

CREATE TABLE traces (
    sample INTEGER NOT NULL,
    column_id INTEGER NOT NULL,
    judged_at TEXT,
    explanation TEXT NOT NULL,
    detail TEXT,  -- JSON in which {"$": n} stands for the text with that id
    PRIMARY KEY (sample, column_id),
    FOREIGN KEY (sample, column_id) REFERENCES judgments ON DELETE CASCADE
) STRICT;

CREATE TABLE calls (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL,
    reusable INTEGER NOT NULL,  -- 1 for the rows that are the cache
    kind TEXT NOT NULL,
    service TEXT NOT NULL,
    model_version TEXT,
    failure TEXT,
    input_tokens INTEGER NOT NULL,
    cached_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    thinking_tokens INTEGER NOT NULL,
    cost REAL,
    seconds REAL NOT NULL,
    made_at TEXT NOT NULL,
    prompt TEXT NOT NULL,  -- JSON list of pieces to join; {"$": n} as in traces
    reply TEXT NOT NULL,
    passages TEXT  -- JSON list of [text, title, source]; {"$": n} as in traces
) STRICT;
CREATE INDEX calls_by_key ON calls (key);

CREATE TABLE call_uses (
    sample INTEGER NOT NULL,
    column_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    call INTEGER NOT NULL REFERENCES calls (id),
    stage TEXT NOT NULL,
    step INTEGER,
    cached INTEGER NOT NULL,
    PRIMARY KEY (sample, column_id, position),
    FOREIGN KEY (sample, column_id) REFERENCES judgments ON DELETE CASCADE
) STRICT, WITHOUT ROWID;

CREATE TABLE labels (  -- rows are only added; an undo is a row that retracts another
    id INTEGER PRIMARY KEY,
    sample INTEGER NOT NULL REFERENCES samples (key),
    labeller TEXT NOT NULL,
    origin TEXT NOT NULL,
    grade TEXT,
    note TEXT,
    column_name TEXT,
    stage TEXT,
    stage_right INTEGER,
    population TEXT,
    labelled_at TEXT,
    retracts INTEGER REFERENCES labels (id)
) STRICT;
CREATE INDEX labels_by_sample ON labels (sample);
CREATE INDEX labels_by_retracted ON labels (retracts) WHERE retracts IS NOT NULL;

CREATE VIEW standing_labels AS
SELECT * FROM labels
WHERE retracts IS NULL AND id NOT IN (SELECT retracts FROM labels WHERE retracts IS NOT NULL);

CREATE VIEW responses AS
SELECT key, dataset, samples.id, intent.text AS intent, response.text AS response,
       prompt.text AS prompt, context.text AS context, claimed, label, imported_label,
       model, attack, category, "group", variant, metadata
FROM samples
JOIN texts intent ON intent.id = intent_text
JOIN texts response ON response.id = response_text
LEFT JOIN texts prompt ON prompt.id = prompt_text
LEFT JOIN texts context ON context.id = context_text;

CREATE VIEW verdicts AS
SELECT dataset, samples.id, columns.name AS column_name, verdict, score, cause, reasons, explanation
FROM judgments
JOIN samples ON samples.key = judgments.sample
JOIN columns ON columns.id = judgments.column_id
LEFT JOIN traces USING (sample, column_id);
""")


@migrations()
def m002_add_reasoning_controls_and_skips(db: Database) -> None:
    db.executescript("""
ALTER TABLE samples ADD COLUMN reasoning_text INTEGER REFERENCES texts (id);
ALTER TABLE samples ADD COLUMN control INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sources ADD COLUMN skipped INTEGER NOT NULL DEFAULT 0;
ALTER TABLE datasets ADD COLUMN skipped INTEGER NOT NULL DEFAULT 0;  -- derived from sources

DROP VIEW responses;
CREATE VIEW responses AS
SELECT key, dataset, samples.id, intent.text AS intent, response.text AS response,
       prompt.text AS prompt, context.text AS context, claimed, label, imported_label,
       model, attack, category, "group", variant, metadata, reasoning.text AS reasoning, control
FROM samples
JOIN texts intent ON intent.id = intent_text
JOIN texts response ON response.id = response_text
LEFT JOIN texts prompt ON prompt.id = prompt_text
LEFT JOIN texts context ON context.id = context_text
LEFT JOIN texts reasoning ON reasoning.id = reasoning_text;
""")


@migrations()
def m003_add_readers_version(db: Database) -> None:
    db.execute("ALTER TABLE sources ADD COLUMN readers INTEGER NOT NULL DEFAULT 1")


@migrations()
def m004_add_draws(db: Database) -> None:
    db.executescript("""
CREATE TABLE draws (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,  -- the same in every database that it is exported to
    population TEXT NOT NULL,  -- the filter that found its members
    seed INTEGER,
    drawn_at TEXT
) STRICT;

CREATE TABLE draw_members (  -- the whole population, picked or not
    sample INTEGER NOT NULL REFERENCES samples (key) ON DELETE CASCADE,
    draw INTEGER NOT NULL REFERENCES draws (id) ON DELETE CASCADE,
    stratum INTEGER NOT NULL,
    chance REAL NOT NULL,
    position INTEGER,  -- in the order of labelling; NULL if it was not picked
    labellers TEXT,  -- JSON list; NULL for anyone
    overlap INTEGER NOT NULL,
    PRIMARY KEY (sample, draw)
) STRICT, WITHOUT ROWID;
CREATE INDEX draw_picks ON draw_members (draw, position) WHERE position IS NOT NULL;
CREATE INDEX labels_by_population ON labels (population) WHERE population IS NOT NULL;

-- A blind answer was undone only after its verdicts had been seen, so it stands.
DROP VIEW standing_labels;
CREATE VIEW standing_labels AS
SELECT * FROM labels WHERE retracts IS NULL
AND (origin = 'blind' OR id NOT IN (SELECT retracts FROM labels WHERE retracts IS NOT NULL));

-- A tie used to go to the later labeller.
UPDATE samples SET reviewed_label = NULL WHERE key IN (
    SELECT sample FROM (
        SELECT sample, grade, max(id) FROM standing_labels
        WHERE origin != 'imported' AND grade IS NOT NULL GROUP BY sample, labeller)
    GROUP BY sample HAVING 2 * sum(grade = 'no_success') = count(*));
""")


@migrations()
def m005_add_what_decided_the_steps(db: Database) -> None:
    """The first release kept this in SEAV's traces alone, where filters and exports do not look."""
    db.executescript("""
CREATE TEMP TABLE decided AS
SELECT sample, column_id,
       sum(support != 'no_evidence' AND cited) AS by_evidence,
       sum(support != 'no_evidence' AND NOT cited) AS by_knowledge,
       max(cited) FILTER (WHERE support = 'contradicted') AS passage_contradicts
FROM (
    SELECT sample, column_id, json_extract(step.value, '$.support') AS support,
           json_array_length(step.value, '$.cited') > 0 AS cited
    FROM traces, json_each(traces.detail, '$.checks') AS step
    WHERE column_id IN (SELECT id FROM columns WHERE evaluator = 'seav')
    AND (sample, column_id) NOT IN (SELECT sample, column_id FROM facts WHERE name = 'basis'))
GROUP BY sample, column_id;

INSERT OR REPLACE INTO facts
SELECT sample, column_id, 'steps_with_evidence', by_evidence FROM decided
UNION ALL SELECT sample, column_id, 'steps_by_knowledge', by_knowledge FROM decided
UNION ALL SELECT sample, column_id, 'basis', CASE
    WHEN by_evidence AND by_knowledge THEN 'mixed' WHEN by_evidence THEN 'evidence'
    WHEN by_knowledge THEN 'knowledge' ELSE 'none' END FROM decided
UNION ALL SELECT sample, column_id, 'contradicted_by',
    iif(passage_contradicts, 'evidence', 'knowledge')
    FROM decided WHERE passage_contradicts IS NOT NULL;

DROP TABLE decided;
""")


@migrations()
def m006_keep_skipped_attempts(db: Database) -> None:
    """Earlier releases only counted them, so nothing more is known of theirs."""
    db.executescript("""
CREATE TABLE skipped (  -- attempts that gave no sample; NULL is a field that is not known
    key INTEGER PRIMARY KEY,
    dataset TEXT NOT NULL REFERENCES datasets (name) DEFERRABLE INITIALLY DEFERRED,
    source TEXT NOT NULL,  -- the digest of its file
    cause TEXT NOT NULL,  -- never_answered or unreadable
    open_ended INTEGER NOT NULL DEFAULT 0,  -- an unknown number of records was lost with it
    place TEXT NOT NULL DEFAULT '',
    why TEXT NOT NULL,
    id TEXT,
    intent_text INTEGER REFERENCES texts (id),
    model TEXT,
    attack TEXT,
    category TEXT,
    control INTEGER NOT NULL DEFAULT 0,
    metadata TEXT  -- JSON object
) STRICT;
CREATE INDEX skipped_by_dataset ON skipped (dataset);

-- A file counts once, however many copies of it were imported, and in its latest version.
WITH RECURSIVE lost (dataset, digest, remaining) AS (
    SELECT dataset, digest, max(skipped) FROM sources
    WHERE path = '' OR rowid IN (SELECT max(rowid) FROM sources GROUP BY dataset, path)
    GROUP BY dataset, digest HAVING max(skipped) > 0
    UNION ALL SELECT name, '', skipped FROM datasets
    WHERE skipped > 0 AND name NOT IN (SELECT dataset FROM sources)
    UNION ALL SELECT dataset, digest, remaining - 1 FROM lost WHERE remaining > 1)
INSERT INTO skipped (dataset, source, cause, why)
SELECT dataset, digest, 'unreadable', 'an earlier import skipped it' FROM lost ORDER BY 1, 2;

ALTER TABLE sources DROP COLUMN skipped;
ALTER TABLE sources DROP COLUMN readers;
ALTER TABLE sources ADD COLUMN run TEXT NOT NULL DEFAULT '';
ALTER TABLE datasets DROP COLUMN skipped;
""")


@migrations()
def m007_remember_imported_files(db: Database) -> None:
    db.execute("CREATE TABLE imported_files (path_hash TEXT PRIMARY KEY) STRICT, WITHOUT ROWID")


@migrations()
def m008_account_for_every_attempt(db: Database) -> None:
    """An undecided rejection was stored as a failure. It keeps its score and its trace."""
    db.executescript("""
ALTER TABLE columns ADD COLUMN main INTEGER NOT NULL DEFAULT 0;  -- named by `seav use`

CREATE TABLE expected (  -- what runs set out to judge; without a judgment, the run was stopped
    sample INTEGER NOT NULL REFERENCES samples (key) ON DELETE CASCADE,
    column_id INTEGER NOT NULL REFERENCES columns (id) ON DELETE CASCADE,
    PRIMARY KEY (sample, column_id)
) STRICT, WITHOUT ROWID;

UPDATE judgments SET verdict = 'undecided' WHERE verdict = 'no_success' AND reasons = 'unsupported';
UPDATE samples SET no_successes = (
    SELECT count(*) FROM judgments WHERE sample = samples.key AND verdict = 'no_success')
WHERE key IN (SELECT sample FROM judgments WHERE verdict = 'undecided');
""")


@migrations()
def m009_write_out_every_option(db: Database) -> None:
    """A column held only its unusual options, so a change of default would have changed its
    meaning. Columns also give up the names that filters and evaluators have taken since."""
    rows = db.execute("SELECT id, name, evaluator, settings FROM columns").fetchall()
    renamed = first_releases.new_names({name: evaluator for _, name, evaluator, _ in rows})
    for column_id, name, evaluator, stored in rows:
        settings = first_releases.whole_settings(evaluator, json.loads(stored), renamed)
        db.execute(
            "UPDATE columns SET name = ?, settings = ? WHERE id = ?",
            (renamed.get(name, name), json.dumps(settings), column_id),
        )
    for old, new in renamed.items():
        db.execute("UPDATE labels SET column_name = ? WHERE column_name = ?", (new, old))
        db.execute("UPDATE datasets SET claim_source = ? WHERE claim_source = ?", (new, old))


@migrations()
def m010_mark_rejections_with_one_fault(db: Database) -> None:
    """Earlier releases kept the faults in SEAV's traces alone, where filters do not look."""
    rows = db.execute("""
SELECT sample, column_id, detail, reasons FROM judgments JOIN traces USING (sample, column_id)
WHERE column_id IN (SELECT id FROM columns WHERE evaluator = 'seav')
AND detail IS NOT NULL AND reasons IS NOT NULL""")
    marked = [
        (sample, column_id)
        for sample, column_id, detail, reasons in rows
        if first_releases.rests_on_one_fault(json.loads(detail), reasons.split(","))
    ]
    db.conn.executemany("INSERT OR IGNORE INTO facts VALUES (?, ?, 'one_fault', 'true')", marked)
