"""What the API gives back: plain dicts, and reports that a notebook can show."""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from engine.errors import UsageError
from engine.extras import install_hint
from seav_tui.audit.blocks import Finding, Outline
from seav_tui.render.terminal import to_text

if TYPE_CHECKING:
    from pandas import DataFrame


def plain(result: Mapping[str, Any]) -> dict[str, Any]:
    """Replace our enums and numpy's numbers, which a pickle or a YAML file would depend on."""
    return dict(json.loads(json.dumps(result)))


def require_pandas() -> None:
    if not find_spec("pandas"):
        raise UsageError(f"A DataFrame needs {install_hint('pandas')}")


class Result(dict[str, Any]):
    """The dict that `--json` prints. A notebook shows its headline and its tables."""

    def __init__(self, keys: Mapping[str, Any], outline: Outline) -> None:
        super().__init__(plain(keys))
        self._outline = outline
        if yaml := sys.modules.get("yaml"):  # it refuses a subclass of dict that it does not know
            for dumper in (yaml.SafeDumper, yaml.Dumper):
                dumper.add_representer(Result, dumper.represent_dict)

    @property
    def headline(self) -> str:
        """The finding that it opens with. Empty for a report without the summary."""
        return next((each.text for each in self._outline if isinstance(each, Finding)), "")

    def dataframes(self) -> dict[str, DataFrame]:
        """Its tables, by name. Rates are fractions, each with its range and its interval."""
        require_pandas()
        from seav_tui.render.notebook import to_frames  # Jinja is slow to import

        return to_frames(self._outline)

    def _repr_html_(self) -> str:
        from seav_tui.render.notebook import to_fragment

        return to_fragment(self._outline)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """The plain text that a notebook saves beside the HTML. The dict's own would quote text.

        `_repr_mimebundle_` would not do, because IPython's printer for dicts overrides it.
        """
        printer.text(to_text(self._outline))

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the plain dict, and so is read without seav."""
        return dict, (dict(self),)
