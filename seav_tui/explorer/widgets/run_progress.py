"""The line that follows a run started in the explorer."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING

from rich.text import Text
from textual.widgets import Static

from engine.errors import CapReached, SeavError
from seav_tui.display import glyphs
from seav_tui.explorer.workspace import Workspace

if TYPE_CHECKING:
    from seav_tui.explorer.workspace.background_run import BackgroundRun


class RunProgress(Static):
    app: Workspace
    run: BackgroundRun | None = None
    _afterwards: Callable[[], object] | None = None

    def stop(self, then: Callable[[], object] | None = None) -> bool:
        """Stop once the calls in flight end, and call `then`. False if there is no run to stop."""
        if self.run is None or self.run.stopping:
            return False
        self.run.stop()
        self._afterwards = then
        self.app.tell("Stopping once the calls in flight are stored. Again to quit now.")
        return True

    async def follow(self, run: BackgroundRun) -> None:
        """Show a run's progress until it ends, and then say how it ended."""
        self.run, self.display = run, True
        finished = asyncio.wrap_future(run.finished)
        warned = ""
        while not finished.done():
            state = "Stopping " if run.stopping else "Judging "
            self.update(Text.assemble((state, f"bold {glyphs.ACCENT}"), run.progress()))
            await asyncio.wait([finished], timeout=0.25)
            for warning in run.planned.result().tally.new_warnings():
                self.app.tell(f"{warning} Ctrl-C stops the run.", "warning", seconds=60)
                warned += f"\n{warning}"  # the closing toast takes this one's place
        self.run, self.display = None, False
        self.app.look_for_changes()
        try:
            finished.result()
        except CapReached as cap:
            self.app.tell(f"{cap}\n{run.progress()}{warned}", "warning", seconds=30)
        except SeavError as error:
            self.app.tell(f"The run stopped. {error}", "error", seconds=30)
        else:
            ending = "Stopped" if run.stopping else "Finished"
            self.app.tell(f"{ending}: {run.progress()}{warned}", seconds=60 if warned else 10)
        if self._afterwards:
            self._afterwards()
