"""BERTScore (Zhang et al., 2020) and embedding similarity, on a model in this process."""

from __future__ import annotations

import asyncio
import math
import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Literal, Self

import numpy as np
from pydantic import NonNegativeInt, PrivateAttr, ValidationInfo, model_validator

from jurat.metrics.base import Metric, Reading, Unmeasured
from jurat.metrics.normalise import composed
from jurat.metrics.reference.config import PRECISION_AND_RECALL, FScore, ReferenceConfig, bounded
from jurat.metrics.reference.encoder import Encoded, encoder
from jurat.models.providers.local import require_local_extra
from jurat.records import Case, MissingCause
from jurat.scores import Floats
from jurat.settings.base import project_root
from jurat.usercode import in_thread

MAX_UNKNOWN = 1 / 3

BEST_LAYERS = {
    "bert-base-multilingual-cased": 9,
    "bert-base-uncased": 9,
    "bert-base-chinese": 8,
    "distilbert-base-uncased": 5,
    "distilbert-base-multilingual-cased": 5,
    "roberta-base": 10,
    "roberta-large": 17,
    "xlm-roberta-base": 9,
    "xlm-roberta-large": 17,
    "deberta-xlarge-mnli": 40,
}
"""The layers that the bert-score package uses, which agreed best with people on WMT16."""


class _Encoding(ReferenceConfig):
    model: str
    _location: str = PrivateAttr("")

    @model_validator(mode="after")
    def _locate(self, info: ValidationInfo) -> Self:
        name = self.model.removeprefix("local/")
        folder = project_root(info) / name
        self._location = self._location or (str(folder.resolve()) if folder.is_dir() else name)
        return self

    def _build(self, name: str) -> Metric:
        require_local_extra(f"The metric {name!r}")
        return replace(super()._build(name), heavy=True, loads_model=True)

    async def _encoded(self, texts: Sequence[str], layer: int, prefix_space: bool) -> list[Encoded]:
        """The output and then its references."""
        model = encoder(self._location, prefix_space)
        encoded = await asyncio.gather(*(model.encode(composed(text), layer) for text in texts))
        # Unknown tokens all match each other, so any two texts in an unknown script would score near 1.
        if any(each.unknown > MAX_UNKNOWN * each.is_text.sum() for each in encoded[1:]):
            reason = f"{self.model} has no tokens for much of the reference. Choose a multilingual model."
            raise Unmeasured(MissingCause.UNKNOWN_SCRIPT, reason)
        return encoded


class BertScore(_Encoding):
    """How well each token finds its like in a reference. The score is F1; precision and recall are parts."""

    dimensions = PRECISION_AND_RECALL

    model: str = "google-bert/bert-base-multilingual-cased"
    """A model of the Hugging Face hub, or a folder. Its tokeniser is the one used."""
    layer: NonNegativeInt | None = None
    """The layer to read: by default the one known to be best for the model, or else the last."""
    idf: bool = False
    """Weigh rare tokens more, by their frequency in the references of all the cases."""
    _corpus: tuple[str, ...] = PrivateAttr(())

    def for_cases(self, cases: Sequence[Case]) -> Self:
        fitted = self.model_copy()
        if self.idf:
            fitted._corpus = tuple(sorted(composed(text) for case in cases for text in case.references))
        return fitted

    def method(self) -> object:
        return self.model, self._layer(), self._corpus

    def _layer(self) -> int:
        return BEST_LAYERS.get(self.model.rpartition("/")[2], -1) if self.layer is None else self.layer

    async def compare(self, text: str, references: Sequence[str]) -> Reading:
        written, *wanted = await self._encoded([text, *references], self._layer(), prefix_space=True)
        found = await in_thread(lambda: [self._matched(written, reference) for reference in wanted])
        # As in bert-score, each figure takes its own best reference.
        return FScore(*map(max, zip(*found, strict=True))).reading()

    def _matched(self, written: Encoded, wanted: Encoded) -> FScore:
        if not written.is_text.any() or not wanted.is_text.any():
            return FScore.of(0.0, 0.0)
        own, other = (_unit(each.vectors.astype(np.float64)) for each in (written, wanted))
        precision = np.average(_nearest(own, other), weights=self._weights(written))
        recall = np.average(_nearest(other, own), weights=self._weights(wanted))
        return FScore.of(float(precision), float(recall))

    def _weights(self, text: Encoded) -> Floats:
        if self.idf:
            with _counting:
                documents = _document_counts(self._location, self._corpus)
            rarity = [
                math.log((len(self._corpus) + 1) / (documents[token] + 1)) for token in text.ids.tolist()
            ]
            weights: Floats = text.is_text * np.array(rarity)
            # A text whose every token is in every reference would weigh nothing.
            if weights.any():
                return weights
        return text.is_text.astype(np.float64)


class Similarity(_Encoding):
    """The cosine between the embeddings of the output and of its nearest reference."""

    model: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    """A sentence-embedding model of the Hugging Face hub, or a folder."""
    pooling: Literal["mean", "first", "last"] = "mean"
    """Which token vectors make the embedding. The model's card says: BGE takes the first."""

    def method(self) -> object:
        return self.model

    async def compare(self, text: str, references: Sequence[str]) -> Reading:
        written, *wanted = await self._encoded([text, *references], -1, prefix_space=False)
        if not written.is_text.any():
            return Reading(0.0, "The output is empty.")
        cosines = (float(self._embedding(written) @ self._embedding(each)) for each in wanted)
        return Reading(bounded(max(cosines)))

    def _embedding(self, text: Encoded) -> Floats:
        rows = {"mean": slice(None), "first": slice(1), "last": slice(-1, None)}[self.pooling]
        return _unit(text.vectors[rows].mean(axis=0, dtype=np.float64))


def _unit(vectors: Floats) -> Floats:
    lengths: Floats = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / lengths


def _nearest(tokens: Floats, others: Floats) -> Floats:
    """Each token's best cosine, some rows at a time: two long texts would need gigabytes at once."""
    return np.concatenate([(tokens[i : i + 256] @ others.T).max(axis=1) for i in range(0, len(tokens), 256)])


_counting = threading.Lock()


@lru_cache(maxsize=8)
def _document_counts(model: str, corpus: tuple[str, ...]) -> Counter[int]:
    windows = encoder(model, True).windows
    return Counter(token for text in corpus for token in {t for ids, _ in windows(text) for t in ids})
