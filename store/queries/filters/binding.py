"""A condition as it is built up. Every value that a user typed travels as a parameter."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

from store.queries.filters import sql
from store.queries.filters.syntax import FilterError, Term, Value


@dataclass(slots=True)
class Condition:
    sql: str = "1"
    parameters: dict[str, Any] = field(default_factory=dict)
    hints: list[str] = field(default_factory=list)
    """Terms that are well formed, but that no sample can match."""

    def bind(self, value: Any) -> str:
        name = f"p{len(self.parameters)}"
        self.parameters[name] = value
        return f":{name}"

    def compared(self, expression: str, term: Term, value: Value) -> str:
        try:
            number = float(value.text)
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise FilterError(term.source, f"{value.text} is not a number.")
        return f"{expression} {term.operator.replace(':', '=')} {self.bind(number)}"

    def matches(self, expression: str, value: Value) -> str:
        if value.quoted:
            return f"{expression} = {self.bind(value.text)}"
        if value.text == "none":
            return f"coalesce({expression}, 'none') = 'none'"
        pattern = sql.like(value.text).replace("*", "%")
        return f"{expression} LIKE {self.bind(pattern)} ESCAPE '\\'"
