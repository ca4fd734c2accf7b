"""An event loop whose clock jumps to the next timer, so that minutes of pacing take no time."""

import asyncio
import selectors


class _Clock(selectors.DefaultSelector):
    now = 1000.3

    def select(self, timeout=None):
        assert timeout is not None, "every task is waiting, and nothing will wake one"
        self.now += timeout
        return []


class _Loop(asyncio.SelectorEventLoop):
    def __init__(self):
        self._clock = _Clock()
        super().__init__(self._clock)

    def time(self):
        return self._clock.now


def simulate(work):
    """The result of the coroutine, and the seconds that it would have taken."""
    with asyncio.Runner(loop_factory=_Loop) as runner:
        began = runner.get_loop().time()
        return runner.run(work), runner.get_loop().time() - began
