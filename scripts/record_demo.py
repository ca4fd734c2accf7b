"""Judge the bundled samples live, and write the recording that the light demo plays back."""

import asyncio

from engine.providers.judges.recorded import Recorder
from seav_tui.cli.progress import execute
from seav_tui.workflows.demo import RECORDING, demo_judge, demo_run, demo_services
from store import Store


async def main() -> None:
    recorder = Recorder(demo_judge(recorded=False))
    with Store.open(None) as store:
        async with demo_services(recorder) as services:
            run = demo_run(store, services)
            await execute(run, await run.forecast())
    RECORDING.write_text("".join(recorder.recording()), encoding="utf-8")


if __name__ == "__main__":
    asyncio.run(main())
