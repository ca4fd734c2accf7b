"""The last step of upgrading a database, or of importing an export: the first release's draws.

That release stored no draws. Its blind labels name a filter, which also matches samples that were
imported later, and for which the labels cannot speak. So each set of such labels is given a stored
draw of the samples that were there for it. A migration cannot do this, since it takes a filter.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate

import numpy as np
from sqlite_utils import Database

from engine.analysis.corrected import NOT_RANDOM_BELOW
from engine.analysis.drawing import NOT_PICKED, UNSURE, DrawMembers
from engine.analysis.table import Ints
from engine.records import Draw
from engine.text.unicode import digest
from store.connection import transaction
from store.queries.filters import FilterError
from store.tables.draws import PICKED, Allotment, Draws
from store.tables.labels import Labels

# With each label, the datasets that were there when it was given. A label that came in an export
# is older than its own dataset, and then what came with that dataset counts as well.
_WITHOUT_A_DRAW = f"""
SELECT population, sample, labelled_at, (
    SELECT max(imported_at) FROM datasets
    WHERE imported_at <= max(coalesce(labelled_at, ''), own.imported_at))
FROM labels JOIN samples ON key = sample JOIN datasets own ON name = dataset
WHERE population IS NOT NULL AND origin = 'blind' AND grade IS NOT NULL
AND sample NOT IN ({PICKED}) ORDER BY labels.id"""


def store_missing_draws(db: Database, select: Callable[[str], Sequence[int]]) -> None:
    """`select` runs a filter. Nothing is written unless there are such labels."""
    if not db.execute(_WITHOUT_A_DRAW).fetchone():
        return
    with transaction(db):
        sets: dict[tuple[str, str], dict[int, str | None]] = defaultdict(dict)
        seen = set()
        for population, key, labelled_at, imported_by in db.execute(_WITHOUT_A_DRAW).fetchall():
            if key not in seen:
                seen.add(key)
                sets[population, imported_by][key] = labelled_at
        for (population, imported_by), times in sets.items():
            labelled = np.array(list(times))
            try:
                matches = select(population)
            except FilterError:  # drawn in another database, from columns that this one lacks
                matches = []
            keys = _there_for(labelled, np.asarray(matches), _files(db, imported_by))
            positions = np.full(len(keys), NOT_PICKED)
            positions[keys.searchsorted(labelled)] = np.arange(len(labelled))
            name = digest([population, *map(str, times.items())]).hex()[:16]
            draw = Draw(name=name, population=population, drawn_at=times[labelled[0]])
            members = DrawMembers(keys, np.full(len(keys), int(100 * UNSURE)), positions)
            Draws(db).add(draw, members, [Allotment()] * len(labelled))
        for key in seen:  # an undo no longer takes a blind answer back
            Labels(db).review(key)


def _files(db: Database, imported_by: str) -> Iterable[list[Ints]]:
    """For each dataset that had been imported by then, the keys that each of its files added."""
    for (name,) in db.execute("SELECT name FROM datasets WHERE imported_at <= ?", (imported_by,)):
        rows = db.execute("SELECT key FROM samples WHERE dataset = ? ORDER BY key", (name,))
        keys = np.array([key for (key,) in rows], dtype=np.int64)
        sizes = db.execute("SELECT samples FROM sources WHERE dataset = ? ORDER BY rowid", (name,))
        yield [each for each in np.split(keys, list(accumulate(n for (n,) in sizes))) if len(each)]


def _there_for(labelled: Ints, matches: Ints, datasets: Iterable[list[Ints]]) -> Ints:
    """Only a dataset's first file is dated. A later one was there if the labels reach it."""
    last = labelled.max()
    files = [keys for of in datasets for n, keys in enumerate(of) if n == 0 or keys[0] <= last]
    own_end = next(keys[-1] for keys in files if last in keys)
    members = np.union1d(np.intersect1d(np.concatenate(files), matches), labelled).astype(np.int64)
    # Times are kept to the second, and an export keeps none. But labels that all fall among the
    # first samples show that the files after them came later.
    if np.mean(members <= last) ** len(labelled) < NOT_RANDOM_BELOW:
        members = members[members <= own_end]
    return members
