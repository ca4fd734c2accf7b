"""Bounds on input. What exceeds one is refused with a message that names it, and is never cut."""

MAX_TEXT_BYTES = 2**20
MAX_FILE_BYTES = 2 * 2**30
MAX_JSON_DEPTH = 100
MAX_STEPS = 200
MAX_TOKEN_COUNT = 2**40  # a larger one is garbled, and one beyond 64 bits could not be logged
