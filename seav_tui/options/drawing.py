"""The options of a draw of samples to label."""

from collections.abc import Sequence
from pathlib import Path

from engine.errors import UsageError
from seav_tui.options.base import Audited, Filtered, option
from seav_tui.options.values import File, Names, Whole, above_zero

WIDTH = above_zero(100, "a number of percentage points up to 100, such as 10")
DEFAULT_WIDTH = 10
_LARGEST_SEED = 2**63 - 1


class DrawOptions(Audited, Filtered):
    size: int | None = option(
        Whole(1, wanted="a whole number of at least one sample"),
        "How many samples to draw. Without it, the task says how far the draws have come.",
        "[N]",
        argument=True,
    )
    sheet: Path | None = option(
        File(),
        "Write a sheet to fill in. Several labellers get one each: SHEET-A.csv, SHEET-B.csv.",
        "SHEET.csv",
        flag="--output",
        short="-o",
        everyday=True,
    )
    labellers: Sequence[str] = option(
        Names(), "Share the samples out among these people.", "A,B", everyday=True
    )
    overlap: int | None = option(
        Whole(),
        "How many of the N go to every labeller, to measure their agreement.",
        "K",
        unless_given="a tenth",
    )
    seed: int | None = option(
        Whole(0, _LARGEST_SEED), "Seeds the random choice.", "S", unless_given="0"
    )
    width: float = option(
        WIDTH,
        "Say how many more labels make the interval this narrow.",
        "POINTS",
        default=DEFAULT_WIDTH,
    )

    def check(self) -> None:
        size, labellers, overlap = self.size, self.labellers, self.overlap
        if size is None:
            if self.where or labellers or {overlap, self.seed, self.against} != {None}:
                raise UsageError("Say how many samples to draw, as in: seav draw 100")
        elif not 0 <= (overlap or 0) <= size:
            raise UsageError(
                f"The overlap is a part of the draw, so it must be from 0 to {size:,}."
            )
        if not all(name.strip() and name.isprintable() for name in labellers):
            raise UsageError("Each labeller needs a name of printable text, as in ann,ben.")
        if len({name.casefold() for name in labellers}) < len(labellers):
            raise UsageError("A labeller is named twice.")
        if overlap and len(labellers) == 1:
            raise UsageError("An overlap takes at least two labellers.")
