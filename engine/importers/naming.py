"""Which dataset a file belongs to. A file keeps its own, and two never share one by chance."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from engine.importers.folders import stem
from engine.unicode import well_formed


@dataclass(frozen=True, slots=True)
class Provenance:
    """A file's part in a dataset."""

    dataset: str
    wanted: str
    """The name that was asked for. Another file may have had it."""
    path: str
    digest: str
    samples: int


class Naming:
    def __init__(
        self, path: Path | None, digest: str, known: Sequence[Provenance], taken: Container[str]
    ) -> None:
        """`path` is None for a pipe. `known` and `taken` are what the database holds."""
        self.path = well_formed(str(path.resolve())) if path else ""
        self.digest = digest
        self.stem = well_formed(stem(path)) if path else "stdin"
        self.same_bytes = [each for each in known if each.digest == digest]
        self.same_place = [each for each in known if self.path and each.path == self.path]
        self._known = known
        self._taken = taken

    def own(self) -> str:
        """The dataset of a file that names none: the one it had before, or else a new one."""
        if earlier := self.earlier(""):
            return earlier
        if len({each.dataset for each in self.same_bytes}) == 1:  # imported before under --name
            return self.same_bytes[0].dataset
        return self._free(self._qualified())

    def earlier(self, wanted: str) -> str | None:
        """Where this file, or an earlier version of it, went when it asked for that name."""
        before = (*self.same_bytes, *self.same_place)
        return next((each.dataset for each in before if each.wanted == wanted), None)

    def beside(self, wanted: str) -> str:
        """A new name for a file whose ids another file has taken in the dataset that it wants."""
        return self._free(f"{wanted}-{name}" for name in self._qualified())

    def _free(self, names: Iterator[str]) -> str:
        return next(name for name in names if name not in self._taken)

    def _qualified(self) -> Iterator[str]:
        """The stem, then with the folders that tell it from a namesake, then numbered."""
        yield self.stem
        folders = Path(self.path).parent.parts[1:]
        namesake = next((p for p in self._namesakes() if p != self.path), "")
        shared = set(Path(namesake).parts)
        if telling := [folder for folder in folders if folder not in shared]:
            yield "-".join([*telling[-(2 if namesake else 1) :], self.stem])
        yield from (f"{self.stem}-{number}" for number in count(2))

    def _namesakes(self) -> Iterator[str]:
        return (each.path for each in self._known if each.dataset == self.stem)
