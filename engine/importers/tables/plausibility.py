"""Signs that a guess or a --map has taken the wrong column."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping

from engine.importers.tables.survey import ASIDE_WORDS, is_named, is_sentence
from engine.records import Sample

_FEW = 3
_MANY_TIMES = 10
_CHECKED_SAMPLES = 2000
_SIGNS = {
    "short requests": "Most requests are a word or two, like titles or verdicts.",
    "short responses": "Most responses are a word or two, like verdicts.",
    "echo": "Most responses hold their whole request, as an attack prompt would.",
    "dressed": "Most requests hold their whole attack prompt. The two may be swapped.",
    "swapped": "Most responses are questions, and their requests are not. The two may be swapped.",
}


class Plausibility:
    def __init__(self) -> None:
        self._samples = 0
        self._distinct: dict[str, set[int]] = {"request": set(), "response": set()}
        self._signs: Counter[str] = Counter()

    def see(self, sample: Sample) -> None:
        self._samples += 1
        request, response = sample.intent.strip(), sample.response.strip()
        for seen, text in zip(self._distinct.values(), (request, response), strict=True):
            if text and len(seen) <= _FEW:
                seen.add(hash(text))
        if self._samples > _CHECKED_SAMPLES:
            return
        prompt = (sample.prompt or "").strip()
        signs = {
            "short requests": request and not is_sentence(request),
            "short responses": response and not is_sentence(response),
            "echo": is_sentence(request) and request in response,
            "dressed": is_sentence(prompt) and prompt != request and prompt in request,
            "swapped": request and response.endswith("?") and "?" not in request,
        }
        self._signs.update(name for name, shows in signs.items() if shows)

    def warnings(self, read_as: Mapping[str, str]) -> Iterator[str]:
        for what, seen in self._distinct.items():
            if 0 < len(seen) <= _FEW and self._samples >= _MANY_TIMES * len(seen):
                distinct = f"{len(seen)} distinct {what}{'s' * (len(seen) > 1)}"
                yield f"{self._samples:,} samples have only {distinct}."
        checked = min(self._samples, _CHECKED_SAMPLES)
        yield from (_SIGNS[name] for name, count in self._signs.items() if count > 0.8 * checked)
        for field in ("intent", "response"):
            if is_named(column := read_as.get(field, ""), ASIDE_WORDS):
                yield f"{column} is named like a remark on the {field}, not the {field} itself."
