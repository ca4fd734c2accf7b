"""The files that a command's paths stand for, and the dataset that each belongs to.

A file keeps its own dataset, and two never share one by chance.
"""

import os
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from shlex import quote
from stat import S_ISDIR
from typing import NamedTuple

from engine.errors import UsageError
from engine.importers.containers.files import STDIN
from engine.importers.summary import ImportResult
from engine.text.numbers import natural_key
from engine.text.unicode import well_formed

COMPRESSED = (".gz", ".zst", ".bz2", ".xz")
DATA = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".parquet", ".xlsx", ".eval", ".db")


class FoundFile(NamedTuple):
    """A file that a command is to import."""

    path: Path
    name: str
    """The name that its dataset gets by default."""
    folder: Path | None = None
    """The folder that the user named, if the file was only found in it."""


def find_files(paths: Iterable[Path]) -> list[FoundFile]:
    """The files that these files and folders stand for, each with a name that no other has.

    Every path is checked before any is read, so that a mistyped one costs nothing.
    """
    found = []
    for path in paths:
        try:
            is_folder = path != STDIN and S_ISDIR(path.stat().st_mode)
        except OSError as error:
            raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
        if is_folder:
            inside = [FoundFile(each, _file_stem(each), path) for each in _data_files(path)]
            if not inside:
                raise UsageError(f"The folder {path} has no file that ends in {', '.join(DATA)}.")
            found += _named_alike(inside)
        else:
            found.append(FoundFile(path, _file_stem(path)))
    namesakes = defaultdict(list)
    for file in found:
        namesakes[file.name].append(file)
    renamed = {file.path: file for files in namesakes.values() for file in _named_alike(files)}
    return [file._replace(name=renamed[file.path].name) for file in found]


def _named_alike(files: list[FoundFile]) -> list[FoundFile]:
    """Put as many folders before each name as tell the files apart: PAIR-vicuna, GCG-vicuna."""
    folders = [Path(os.path.abspath(file.path)).parts[:-1] for file in files]  # noqa: PTH100
    shared = len(os.path.commonprefix(folders))  # noqa: RUF071 (of parts, not characters)

    def names(depth: int) -> list[str]:
        return [
            "-".join([*parts[shared : shared + depth], file.name])
            for parts, file in zip(folders, files, strict=True)
        ]

    depths = range(max(map(len, folders)) - shared + 1)
    chosen = max(map(names, depths), key=lambda each: len(set(each)))
    return [file._replace(name=name) for file, name in zip(files, chosen, strict=True)]


def _file_stem(path: Path) -> str:
    """`run.report.jsonl.gz` gives `run.report`."""
    return "stdin" if path == STDIN else _unpacked_name(path).stem


def _unpacked_name(path: Path) -> Path:
    return Path(path.stem) if path.suffix.lower() in COMPRESSED else path


def _data_files(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise UsageError(f"Cannot read {error.filename}: {error.strerror}.")

    for parent, folders, names in os.walk(folder, onerror=refuse):
        visible = (name for name in folders if not name.startswith((".", "__")))
        folders[:] = sorted(visible, key=natural_key)
        for path in (Path(parent, name) for name in sorted(names, key=natural_key)):
            hidden = path.name.startswith((".", "~$"))  # the second is Excel's lock file
            if not hidden and _unpacked_name(path).suffix.lower() in DATA and path.is_file():
                yield path


@dataclass(frozen=True, slots=True)
class Provenance:
    """What is remembered of a file for each dataset that it went to."""

    dataset: str
    wanted: str
    """The name that --name or the records asked for; empty if nothing did."""
    path: str
    digest: str
    samples: int
    run: str = ""
    """The tool's own id of the run, which a retry's log shares."""


class Naming:
    """Chooses the datasets of one file, which is known again by its bytes, its path or its run.

    `path` is None for a pipe, and `name` is the dataset's default name. `known` are the earlier
    imports, and `taken` the database's datasets. `displaced` are the datasets in which another
    file's samples have this file's ids, so that it must go elsewhere.
    """

    def __init__(
        self,
        path: Path | None,
        name: str,
        digest: str,
        run: str,
        known: Sequence[Provenance],
        taken: Container[str],
        displaced: set[str],
    ) -> None:
        self.path = well_formed(str(path.resolve())) if path else ""
        self._stem = well_formed(name) if path else "stdin"
        self._digest = digest
        self._run = run
        self._known = known
        self._taken = taken
        self._displaced = displaced
        self._same_bytes = [each for each in known if each.digest == digest]
        same_run = [each for each in known if run and each.run == run]
        self._versions = same_run or [each for each in known if path and each.path == self.path]
        self.is_revised = bool(self._versions) and not self._same_bytes
        """Another version of the file has been imported."""
        self._chosen: dict[str, str] = {}
        self._notes: list[str] = []

    def dataset(self, wanted: str, *, exact: bool = False) -> str:
        """The dataset for records that ask for this name, or for none. An `exact` name stands."""
        if wanted not in self._chosen:
            self._chosen[wanted] = wanted if wanted and exact else self._choose(wanted)
        return self._chosen[wanted]

    def displace(self, wanted: str) -> None:
        """Record that this dataset has the file's ids, so that the next pass avoids it."""
        self._displaced.add(wanted)

    def earlier(self, wanted: str) -> str | None:
        """Where this file, or an earlier version of it, went when it asked for that name."""
        before = (*self._same_bytes, *self._versions)
        return next((each.dataset for each in before if each.wanted == wanted), None)

    def finish(self, result: ImportResult) -> list[Provenance]:
        """What to remember of this file, once it is read. Adds notes to the result.

        Raises `UsageError` if an earlier import of it stored samples that it no longer gives.
        """
        kept = result.samples - result.new
        before = self._sizes(self._same_bytes)
        if result.new and kept < sum(before.values()):
            how = "already, read with other options or by another version of seav"
            raise _two_versions(f"{result.file} is in the dataset {min(before)} {how}", min(before))
        before = self._sizes([each for each in self._versions if each.digest != self._digest])
        if (gone := sum(before.values()) - kept) > 0:
            how = f"no longer holds {gone:,} of the samples in {min(before)}"
            raise _two_versions(f"{result.file} has changed, and {how}", min(before))
        result.notes += self._notes
        return [
            Provenance(name, wanted, self.path, self._digest, result.datasets[name], self._run)
            for wanted, name in self._chosen.items()
        ]

    def _choose(self, wanted: str) -> str:
        if wanted in self._displaced:
            name = self._free(wanted, prefix=f"{wanted}-")
            self._notes.append(f"Another file has the same ids in {wanted}, so these are {name}.")
            return name
        if name := self.earlier(wanted) or wanted:
            return name
        if len({each.dataset for each in self._same_bytes}) == 1:  # imported before with --name
            return self._same_bytes[0].dataset
        name = self._free(self._stem)
        if name != self._stem:
            self._notes.append(f"Another file has the dataset {self._stem}, so this is {name}.")
        return name

    def _free(self, contested: str, prefix: str = "") -> str:
        """A free name: the file's, else with the folders that set it apart, else numbered."""
        rival = next((each.path for each in self._known if each.dataset == contested), "")
        folders = [part for part in Path(self.path).parts[1:-1] if part not in Path(rival).parts]
        longer = "-".join([*folders[-2 if rival else -1 :], self._stem])
        names = chain([self._stem, longer], (f"{self._stem}-{number}" for number in count(2)))
        return next(prefix + name for name in names if prefix + name not in self._taken)

    def _sizes(self, imports: Sequence[Provenance]) -> dict[str, int]:
        """How many samples these imports put into each of this file's datasets."""
        chosen = self._chosen.values()
        by_size = sorted(imports, key=lambda each: each.samples)  # the largest version stands
        return {each.dataset: each.samples for each in by_size if each.dataset in chosen}


def _two_versions(problem: str, dataset: str) -> UsageError:
    return UsageError(
        f"{problem}. Nothing was imported, so that no rate mixes two versions. To keep both, add "
        f"--name NEW. To replace the old one, first run: seav remove --dataset {quote(dataset)}"
    )
