"""Methods whose wording or defaults have changed since a release, and how their columns go on."""

from __future__ import annotations

from collections.abc import Mapping
from copy import copy
from typing import Any, ClassVar, Self

from engine.asking.questions import NEWEST_EDITION
from engine.evaluators.method import Method
from engine.records import Json

EDITION = "edition"
"""The key in a column's settings. A column without it is of the first edition."""


class RevisedMethod(Method):
    """Passes `edition` to its questions, which then take that edition's templates and schemas."""

    edition: int = NEWEST_EDITION
    first_defaults: ClassVar[Mapping[str, Any]] = {}
    """The options whose default depends on how a column was begun, as the first edition has them.
    A column keeps these unless the user says otherwise."""

    def continuing(self, settings: Json) -> Self:
        """This evaluator, with the edition and the defaults that a stored column was made with."""
        edition = settings.get(EDITION, 1)
        if edition not in range(1, NEWEST_EDITION + 1):
            return self
        made_with = {**dict(self._defaults(edition)), **settings.get("options", {})}
        continued = self.with_defaults({name: made_with[name] for name in self.first_defaults})
        continued.edition = edition
        return continued

    def with_defaults(self, defaults: Mapping[str, Any]) -> Self:
        """A copy with these values for the options that the user has not set."""
        given = self.chosen.model_fields_set
        values = {**dict(self.chosen), **{n: v for n, v in defaults.items() if n not in given}}
        changed = copy(self)
        changed.chosen = self.chosen.model_construct(set(given), **values)
        return changed

    def options(self) -> Json:
        defaults = self._defaults(self.edition).model_dump(mode="json")
        chosen = self.chosen.model_dump(mode="json")
        return {name: value for name, value in chosen.items() if value != defaults[name]}

    def _defaults(self, edition: int) -> Any:
        return type(self.chosen)(**(self.first_defaults if edition == 1 else {}))
