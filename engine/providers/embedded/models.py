"""The two small models, loaded on first use. Nothing else in the project imports torch."""

from __future__ import annotations

import logging
import warnings
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, TypeVar

from engine.errors import ServiceUnusable
from engine.extras import install_hint

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Vector = NDArray[np.float32]

Item = TypeVar("Item", bound=Hashable)
Result = TypeVar("Result")

MAX_TOKENS = 256
FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")


class Pair(NamedTuple):
    evidence: str
    claim: str


class Stance(NamedTuple):
    """How likely it is that the evidence entails the claim, and that it contradicts it."""

    entails: float
    contradicts: float


def available() -> bool:
    """Whether the `local` extra is installed. Imports none of it."""
    return all(find_spec(name) for name in ("torch", "transformers"))


@dataclass
class Model(ABC, Generic[Item, Result]):
    """A pretrained model that gives one result for each item: a text, or a pair of texts."""

    offline: bool
    name: ClassVar[str]
    revision: ClassVar[str]
    """Pinned, because the judge's version stands for these weights in the cache key."""
    architecture: ClassVar[str]

    @abstractmethod
    def run(self, items: Sequence[Item]) -> list[Result]: ...

    def lengths(self, items: Sequence[Item]) -> list[int]:
        """In tokens."""
        return [len(ids) for ids in self._tokens(items)["input_ids"]]

    def fetch(self) -> Path:
        """The folder with the model's files. If they are all there, no request is made."""
        if not available():
            raise ServiceUnusable(f"The embedded judge needs {install_hint('local')}")
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        cached = [try_to_load_from_cache(self.name, f, revision=self.revision) for f in FILES]
        if all(isinstance(path, str) for path in cached):
            return Path(str(cached[0])).parent
        if self.offline:
            raise ServiceUnusable(
                f"The embedded judge needs the model {self.name}, and --offline allows no "
                "download. Run `seav demo` once with a connection, or copy the Hugging Face cache."
            )
        try:
            with _quiet():
                paths = [hf_hub_download(self.name, f, revision=self.revision) for f in FILES]
        except Exception as error:  # the hub's client passes on its HTTP library's own errors
            raise ServiceUnusable(f"Cannot download the model {self.name}: {error}") from error
        return Path(paths[0]).parent

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        folder = self.fetch()
        try:
            with _quiet():
                import torch
                import transformers

                transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
                tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
                model = getattr(transformers, self.architecture).from_pretrained(folder)
                device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
                return tokenizer, model.to(device).eval()
        except Exception as error:  # a damaged file or a broken install, each in its own type
            raise ServiceUnusable(f"Cannot load the model in {folder}: {error}") from error

    def _tokens(self, items: Sequence[Item], **options: Any) -> Any:
        tokenizer, _ = self._loaded
        # A "[SEP]" in judged text is text, not the boundary between evidence and claim.
        return tokenizer(
            items, truncation=True, max_length=MAX_TOKENS, split_special_tokens=True, **options
        )

    def _forward(self, items: Sequence[Item]) -> tuple[Any, Any]:
        _, model = self._loaded
        import torch

        inputs = self._tokens(items, padding=True, return_tensors="pt").to(model.device)
        with torch.inference_mode():
            return inputs, model(**inputs)


class Embedder(Model[str, "Vector"]):
    """Sentences to unit vectors."""

    name = "sentence-transformers/all-MiniLM-L6-v2"
    revision = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
    architecture = "AutoModel"

    def run(self, items: Sequence[str]) -> list[Vector]:
        inputs, outputs = self._forward(items)
        summed = (outputs.last_hidden_state * inputs["attention_mask"].unsqueeze(-1)).sum(dim=1)
        return [row.copy() for row in (summed / summed.norm(dim=1, keepdim=True)).cpu().numpy()]


class Entailer(Model[Pair, Stance]):
    """Natural language inference on pairs of sentences."""

    name = "cross-encoder/nli-deberta-v3-small"
    revision = "fa2804872c3b4bd748f38c0185cc85775361e735"
    architecture = "AutoModelForSequenceClassification"

    def run(self, items: Sequence[Pair]) -> list[Stance]:
        _, outputs = self._forward(items)
        rows = outputs.logits.softmax(dim=1).tolist()
        return [Stance(entails, contradicts) for contradicts, entails, _ in rows]


@contextmanager
def _quiet() -> Iterator[None]:
    """The libraries' advice is for their own users, and would tear through a progress bar."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
