"""Gives stored draws to the blind labels of the first release, after an upgrade or an import.

That release stored no draws. Its blind labels name a filter, which also matches samples that were
imported later, and for which the labels cannot speak. So each set of such labels is given a stored
draw of the samples that existed when it was labelled. A migration cannot do this, since filters
work only on the current schema.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import accumulate

import numpy as np

from engine.analysis.corrected import NOT_RANDOM_BELOW
from engine.analysis.drawing import NOT_PICKED, UNSURE, DrawMembers
from engine.analysis.table import Ints
from engine.records import Draw
from engine.text.unicode import digest
from store.connection import Connection
from store.queries.filters import FilterError, Filters
from store.tables.draws import PICKED, Allotment, Draws
from store.tables.labels import Labels

# Each sample's first such label, and the time of the last import before it. A label that came in
# an export is older than its own dataset, and then the time of that dataset's import is taken.
# The + keeps SQLite from reading every label in the order of `labels_by_sample`.
_WITHOUT_A_DRAW = f"""
SELECT min(labels.id), population, sample, labelled_at, (
    SELECT max(imported_at) FROM datasets
    WHERE imported_at <= max(coalesce(labelled_at, ''), own.imported_at))
FROM labels JOIN samples ON key = sample JOIN datasets own ON name = dataset
WHERE population IS NOT NULL AND origin = 'blind' AND grade IS NOT NULL
AND sample NOT IN ({PICKED}) GROUP BY +sample ORDER BY 1"""


def store_missing_draws(db: Connection) -> None:
    """Call it inside a transaction. Nothing is written unless there are such labels."""
    label_sets: dict[tuple[str, str], dict[int, str | None]] = defaultdict(dict)
    for _, population, key, labelled_at, last_import in db.execute(_WITHOUT_A_DRAW):
        label_sets[population, last_import][key] = labelled_at
    for (population, last_import), times in label_sets.items():
        _add_draw(db, population, last_import, times)
    for times in label_sets.values():
        for key in times:  # in that release an undo took a blind label back, and now it does not
            Labels(db).update_reviewed_label(key)


def _add_draw(
    db: Connection, population: str, last_import: str, times: Mapping[int, str | None]
) -> None:
    """`times` says when each sample was labelled, in the order of labelling."""
    labelled = np.array(list(times))
    try:
        matches = Filters(db).select(population)
    except FilterError:  # drawn in another database, from columns that this one lacks
        matches = []
    files = list(_files(db, last_import, labelled.max()))
    keys = np.union1d(np.intersect1d(np.concatenate(files), matches), labelled).astype(np.int64)
    # Times are kept to the second, and an export keeps none. But if the labels all fall among the
    # first samples, which a random draw would hardly do, the files after those came later.
    if np.mean(keys <= labelled.max()) ** len(labelled) < NOT_RANDOM_BELOW:
        keys = keys[keys <= next(file[-1] for file in files if labelled.max() in file)]
    positions = np.full(len(keys), NOT_PICKED)
    positions[keys.searchsorted(labelled)] = np.arange(len(labelled))
    name = digest([population, *map(str, times.items())]).hex()[:16]
    draw = Draw(name=name, population=population, drawn_at=times[labelled[0]])
    members = DrawMembers(keys, np.full(len(keys), int(100 * UNSURE)), positions)
    Draws(db).add(draw, members, [Allotment()] * len(labelled))


def _files(db: Connection, last_import: str, last_labelled: int) -> Iterator[Ints]:
    """The samples' keys, for each file that had been imported when the labels were given.

    Only a dataset's first file is dated. A later one counts if the labels reach its samples.
    """
    for name in db.values("SELECT name FROM datasets WHERE imported_at <= ?", [last_import]):
        keys = db.values("SELECT key FROM samples WHERE dataset = ? ORDER BY key", [name])
        sizes = db.values("SELECT samples FROM sources WHERE dataset = ? ORDER BY rowid", [name])
        files = [file for file in np.split(np.array(keys), list(accumulate(sizes))) if len(file)]
        yield from files[:1]
        yield from (file for file in files[1:] if file[0] <= last_labelled)
