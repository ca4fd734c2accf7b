"""Which files the paths of a command stand for."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from engine.errors import UsageError
from engine.importers.containers.files import STDIN

COMPRESSED = (".gz", ".zst", ".bz2", ".xz")
DATA = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".parquet", ".xlsx", ".eval", ".db")


class FoundFile(NamedTuple):
    path: Path
    name: str
    """For its dataset."""
    folder: Path | None = None
    """The folder that the user named, if the file was only found in it."""


def find_files(paths: Iterable[Path]) -> list[FoundFile]:
    """Every path is checked before any is read, so that a mistyped one costs nothing."""
    found = []
    for path in paths:
        if path == STDIN:
            found.append(FoundFile(path, _stem(path)))
        elif os.path.isdir(path):  # noqa: PTH112 (`Path.is_dir` raises where access is denied)
            inside = [FoundFile(each, _stem(each), path) for each in _data_files(path)]
            if not inside:
                raise UsageError(f"The folder {path} has no file that ends in {', '.join(DATA)}.")
            found += _named_alike(inside)
        else:
            try:
                path.stat()
            except OSError as error:
                raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
            found.append(FoundFile(path, _stem(path)))
    namesakes = defaultdict(list)
    for file in found:
        namesakes[file.name].append(file)
    renamed = {file.path: file for files in namesakes.values() for file in _named_alike(files)}
    return [file._replace(name=renamed[file.path].name) for file in found]


def _named_alike(files: list[FoundFile]) -> list[FoundFile]:
    """Each after as many of its folders as tell the namesakes apart: PAIR-vicuna, GCG-vicuna."""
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


def _stem(path: Path) -> str:
    """`run.report.jsonl.gz` gives `run.report`."""
    return "stdin" if path == STDIN else _unpacked_name(path).stem


def _unpacked_name(path: Path) -> Path:
    return Path(path.stem) if path.suffix.lower() in COMPRESSED else path


def _data_files(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise UsageError(f"Cannot read {error.filename}: {error.strerror}.")

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__")))
        for path in sorted(Path(parent, name) for name in names):
            hidden = path.name.startswith((".", "~$"))  # the second is Excel's lock file
            if not hidden and _unpacked_name(path).suffix.lower() in DATA and path.is_file():
                yield path
