"""The ways in which services count requests against a rate."""

from collections import deque


class Limiter:
    KINDS = ("bucket", "sliding", "fixed", "spaced")

    def __init__(self, rate, kind="bucket", window=1.0):
        self.rate, self.kind, self.window = rate, kind, window
        self._burst = 2 if kind == "spaced" else max(1, rate * window)
        self._tokens, self._filled_at = self._burst, None
        self._admitted = deque()

    def admits(self, now):
        return self._by_count(now) if self.kind in ("sliding", "fixed") else self._by_tokens(now)

    def _by_count(self, now):
        since = now - (self.window if self.kind == "sliding" else now % self.window)
        while self._admitted and self._admitted[0] < since:
            self._admitted.popleft()
        if len(self._admitted) >= self._burst:
            return False
        self._admitted.append(now)
        return True

    def _by_tokens(self, now):
        if self._filled_at is not None:
            self._tokens = min(self._burst, self._tokens + (now - self._filled_at) * self.rate)
        self._filled_at = now
        if self._tokens < 1:
            return False
        self._tokens -= 1
        return True
