"""Containers: from bytes to rows that know their place. They know nothing of samples."""

from engine.errors import UsageError
from engine.importers.containers import binary, grids, json_text
from engine.importers.containers.files import InputFile, TextFile
from engine.importers.rows import Source

_BINARY = {b"PAR1": binary.parquet_sources, b"SQLite format 3\0": binary.sqlite_sources}
_UNSUPPORTED = {
    b"\xd0\xcf\x11\xe0": "an old or encrypted Excel workbook. Save it as .xlsx or CSV",
    b"%PDF-": "a PDF. Import the file that it was made from",
    b"ARROW1": "an Arrow file. Save it as Parquet or JSONL",
    b"\x80\x04\x95": "a pickle, which can run code. Save it as Parquet or JSONL",
    b"\x80\x05\x95": "a pickle, which can run code. Save it as Parquet or JSONL",
    b"7z\xbc\xaf": "a 7-Zip archive. Unpack it first",
    b"Rar!\x1a": "a RAR archive. Unpack it first",
    b"version https://git-lfs": "a Git LFS pointer, not the data. Run `git lfs pull`",
}


def sources(file: InputFile, encoding: str | None) -> list[Source]:
    """The ways to see a file as rows, the likeliest first."""
    start = file.start(512)
    for magic, read in _BINARY.items():
        if start.startswith(magic):
            return read(file)
    if start.startswith(binary.ZIP_MAGIC):
        with binary.opened_zip(file) as zipped:
            is_workbook = "xl/workbook.xml" in zipped.namelist()
        return grids.workbook_sources(file) if is_workbook else binary.zip_sources(file)
    for magic, what in _UNSUPPORTED.items():
        if start.startswith(magic):
            raise UsageError(f"{file.name} is {what}.")
    if start[257:263] in (b"ustar\0", b"ustar "):
        raise UsageError(f"{file.name} is a tar archive. Unpack it, and import the folder.")
    text = TextFile(file, encoding)
    return json_text.sources(text) or grids.text_sources(text)
