"""Finds a place in this database for each column of an export or of another database.

One name cannot stand for two sets of settings, so a column may come in as `NAME_2`.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, takewhile
from typing import NamedTuple

from engine.records import Column, Judgment, Verdict
from engine.records.columns import free_name, numbered_names
from store.tables.columns import Columns


class _Place(NamedTuple):
    incoming: Column
    id: int
    stored: Column


class IncomingColumns:
    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self._places: dict[str, list[_Place]] = defaultdict(list)
        """By the incoming name. Exports that were joined may use one name in two ways."""

    def add(self, columns: Iterable[Column]) -> None:
        """Store them in their order, but overrides and then votes last, since those name others."""
        for column in sorted(
            columns, key=lambda each: (bool(each.settings.columns), bool(each.settings.corrects))
        ):
            self._place(column)

    def judgments(self, given: Sequence[tuple[Column, Judgment]]) -> list[tuple[int, Judgment]]:
        """The judgments with their columns' ids here, decided by those columns' thresholds."""
        if any(column.name not in self._places for column, _ in given):
            self.add(column for column, _ in given)
        placed = []
        for column, judgment in given:
            place = self._place(column)
            threshold = place.stored.threshold
            if column.evaluator and column.threshold != threshold and judgment.score is not None:
                judgment = replace(judgment, verdict=Verdict.of(judgment.score, threshold))
            placed.append((place.id, judgment))
        return placed

    def name_here(self, name: str) -> str:
        """What an incoming column is called in this database."""
        return self._places[name][-1].stored.name if self._places.get(name) else name

    def notes(self) -> Iterator[str]:
        """Sentences that tell the user of each column that has another name or threshold here."""
        for incoming, _, stored in chain(*self._places.values()):
            if stored.name != incoming.name:
                yield (
                    f"Its column {incoming.name} is {stored.name} here, since one name cannot "
                    "stand for two sets of settings."
                )
            if incoming.evaluator and incoming.threshold != stored.threshold:
                yield f"Its scores in {stored.name} are decided by the threshold that is set here."

    def _place(self, column: Column) -> _Place:
        for place in self._places[column.name]:
            if place.incoming is column or place.incoming == column:
                return place
        wanted = self._with_names_here(column)
        column_id = self._columns.add(replace(wanted, name=self._choose_name(wanted, column.name)))
        place = _Place(column, column_id, self._columns.by_id()[column_id])
        self._places[column.name].append(place)
        return place

    def _with_names_here(self, column: Column) -> Column:
        """A vote, an override and a repeat follow the columns that they were made from."""
        name, settings = column.name, column.settings
        if settings.repeat and name.endswith(suffix := f"_r{settings.repeat}"):
            name = self.name_here(name.removesuffix(suffix)) + suffix
        settings = replace(
            settings,
            columns=sorted(map(self.name_here, settings.columns)),
            corrects=settings.corrects and self.name_here(settings.corrects),
        )
        return replace(column, name=name, settings=settings)

    def _choose_name(self, column: Column, incoming_name: str) -> str:
        stored = {each.name: each for each in self._columns.all()}
        given_to_others = {
            place.stored.name
            for place in chain(*self._places.values())
            if place.incoming.name != incoming_name
        }
        # The names that an earlier import may have given it. Recorded judges such as gpt_3 and
        # gpt_4 have no settings to tell them apart, so a common stem says nothing of them.
        if column.evaluator:
            likely = [name for name in stored if _stem(name) == _stem(column.name)]
        else:
            likely = list(takewhile(stored.__contains__, numbered_names(column.name)))
        alike = [
            name
            for name in likely
            if name not in given_to_others and not stored[name].differences(column)
        ]
        if column.name in alike:
            return column.name
        if column.name in given_to_others or self._columns.conflicting(column):
            return alike[0] if alike else free_name(column.name, stored)
        # It may be our own column, back from a colleague in whose database it took a number.
        return _stem(column.name) if _stem(column.name) in alike else column.name


def _stem(name: str) -> str:
    """The name without the numbers that imports add: `seav` for `seav_2`."""
    return re.sub(r"(?<=.)(_\d+)+$", "", name)
