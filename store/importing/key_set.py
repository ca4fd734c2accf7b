"""A set of keys, or other small numbers, at one bit each: a million take 125 kB."""

from __future__ import annotations


class KeySet:
    def __init__(self) -> None:
        self._bits = bytearray()

    def add(self, key: int) -> None:
        byte, bit = divmod(key, 8)
        if byte >= len(self._bits):
            self._bits.extend(bytes(byte + 4096 - len(self._bits)))
        self._bits[byte] |= 1 << bit

    def __contains__(self, key: int) -> bool:
        byte, bit = divmod(key, 8)
        return byte < len(self._bits) and bool(self._bits[byte] >> bit & 1)
