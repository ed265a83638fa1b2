"""A learner for crowdtrial on sentence embeddings: each class is the mean of its labelled documents and words."""

import hashlib
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Annotated

import numpy as np
from platformdirs import user_cache_path
from pydantic import Field, PositiveFloat

from crowdtrial.study.teaching.learning.protocol import Documents, Floats, Lesson, Pool

BATCH = 16
KEPT_ON_DISK_FROM = 200


def embeddings(
    pool: Pool,
    lesson: Lesson,
    *,
    model: str = "Xenova/all-MiniLM-L6-v2",
    tokens: Annotated[int, Field(ge=8, le=512)] = 128,
    word_weight: PositiveFloat = 1.0,
    sharpness: PositiveFloat = 20.0,
) -> "Prototypes":
    """Train the learner. The parameters after `lesson` are its `learner_options`.

    `model` is a Hugging Face repository, or a folder, with `tokenizer.json` and `onnx/model.onnx`. It reads the first
    `tokens` of a text. A labelled word counts as `word_weight` documents. Scores are `sharpness` times a cosine.
    """
    encoder = open_encoder(model, tokens)
    documents = vectors(encoder, pool)
    centre = documents.mean(axis=0)
    sums = np.zeros((len(pool.classes), len(centre)))
    np.add.at(sums, lesson.document_classes, documents[lesson.documents] - centre)
    if len(lesson.words):
        words = np.array([word_vector(encoder, pool.vocabulary[word]) for word in lesson.words])
        np.add.at(sums, lesson.word_classes, word_weight * (words - word_centre(encoder, pool)))
    return Prototypes(encoder, centre, sharpness * unit(sums), np.log(pool.shares))


@dataclass(frozen=True)
class Prototypes:
    encoder: "Encoder"
    centre: Floats
    weights: Floats
    bias: Floats

    def scores(self, documents: Documents, /) -> Floats:
        return vectors(self.encoder, documents) @ self.weights.T - self.centre @ self.weights.T + self.bias


class Encoder:
    def __init__(self, model: str, tokens: int) -> None:
        from huggingface_hub import hf_hub_download
        from onnxruntime import InferenceSession, SessionOptions
        from tokenizers import Padding, Tokenizer, Truncation

        words, network = (
            Path(model, name) if Path(model).is_dir() else Path(hf_hub_download(model, name))
            for name in ("tokenizer.json", "onnx/model.onnx")
        )
        self.identity = hashlib.sha256(words.read_bytes() + network.read_bytes() + str(tokens).encode()).digest()
        tokenizer = Tokenizer.from_file(str(words))
        tokenizer.truncation = Truncation(tokens)
        tokenizer.padding = Padding()
        self._tokenizer = tokenizer.compile()
        options = SessionOptions()
        options.intra_op_num_threads = 1  # The server needs the other cores.
        self._session = InferenceSession(str(network), options, ["CPUExecutionProvider"])

    def __call__(self, texts: Sequence[str]) -> Floats:
        """Return a unit vector for each text: the mean over its tokens."""
        batches = []
        for start in range(0, len(texts), BATCH):
            encoded = self._tokenizer.encode_batch([text[:5000] for text in texts[start : start + BATCH]])
            ids = np.array([e.ids for e in encoded])
            mask = np.array([e.attention_mask for e in encoded])
            given = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
            states = self._session.run(None, {each.name: given[each.name] for each in self._session.get_inputs()})[0]
            batches.append((states * mask[..., np.newaxis]).sum(axis=1))
        return unit(np.concatenate(batches))


open_encoder = cache(Encoder)


def vectors(encoder: Encoder, documents: Documents) -> Floats:
    """Return the documents' embeddings. Those of the pool and the test set are made once, and kept on disk."""
    if len(documents) < KEPT_ON_DISK_FROM:
        return few_vectors(encoder, documents.texts)
    return stored_vectors(encoder, documents)


@lru_cache(maxsize=16)
def stored_vectors(encoder: Encoder, documents: Documents) -> Floats:
    digest = hashlib.sha256(encoder.identity + repr(documents.texts).encode()).hexdigest()
    path = user_cache_path("crowdtrial-embeddings", ensure_exists=True) / f"{digest}.npy"
    if not path.exists():
        print(f"Embedding {len(documents):,} texts, once. They will be kept in {path.parent}.", file=sys.stderr)
        found = encoder(documents.texts)
        with NamedTemporaryFile(dir=path.parent, delete=False) as draft:
            np.save(draft, found)
        Path(draft.name).replace(path)
    return np.load(path)


@lru_cache(maxsize=64)
def few_vectors(encoder: Encoder, texts: tuple[str, ...]) -> Floats:
    return encoder(texts)


@lru_cache(maxsize=50_000)
def word_vector(encoder: Encoder, word: str) -> Floats:
    return encoder([word])[0]


@lru_cache(maxsize=16)
def word_centre(encoder: Encoder, pool: Pool) -> Floats:
    """Return the mean of the commonest words. Words are measured from it, since they lie apart from documents."""
    return encoder(pool.vocabulary[:500]).mean(axis=0)


def unit(rows: Floats) -> Floats:
    """Scale each row to length 1."""
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
