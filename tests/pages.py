"""The docs, read as tests read them."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands(page, language):
    """The arguments of each `seav` command, with the exit code that its comment gives."""
    for block in blocks(page, language):
        for line in block.replace("\\\n", " ").splitlines():
            if found := re.match(r"(?:\$ )?(?:\w+=\S+ )*seav\b(.*)", line):
                said = re.search(r"#.*exits? (?:with )?(\d)", line)
                words = shlex.split(found[1], comments=True)
                shell = next((n for n, word in enumerate(words) if word in ("|", ">")), None)
                yield words[:shell], int(said[1]) if said else 0
