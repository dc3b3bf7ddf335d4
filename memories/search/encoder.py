"""Runs an ONNX sentence model."""

import hashlib
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from memories.search.columns import Floats

Vector = NDArray[np.float32]

_MAX_TOKENS = 256
# More than those tokens can cover, so that a long memory is not tokenised to its end.
_MAX_CHARACTERS = 8 * _MAX_TOKENS
_QUERY_HEAD = 500
_QUERY_TAIL = 250
_UNRELATED_TEXTS = (
    "The compiler warns about an unused variable.",
    "She planted tulips along the garden wall.",
    "Interest rates rose again in the third quarter.",
    "A goalkeeper may not handle a back pass.",
)


class QueryVectors(NamedTuple):
    plain: Vector  # Says whether a memory is on the query's topic.
    focused: Vector  # Leans on the query's rare words, which tells such memories apart.


class Reading(NamedTuple):
    text: str
    encoding: Any
    states: Floats  # One for each token, or a single one from a model that pools them itself.

    @property
    def plain(self) -> Vector:
        return _unit(self.states.sum(axis=0))

    def vectors(self, weight_of: Callable[[str], float]) -> QueryVectors:
        plain = self.plain
        words = self._words()
        by_word = {word: weight_of(word) for word in set(words)}
        weights = np.array([by_word[word] for word in words], np.float32)
        if len(weights) != len(self.states) or not weights.any():
            return QueryVectors(plain, plain)
        return QueryVectors(plain, _unit(weights @ self.states))

    def _words(self) -> list[str]:
        """For each token, the word that it is a piece of."""
        numbers = self.encoding.word_ids
        spans: dict[int | None, slice] = {}
        for number, (start, end) in zip(numbers, self.encoding.offsets, strict=True):
            spans[number] = slice(spans[number].start if number in spans else start, end)
        return ["" if number is None else self.text[spans[number]] for number in numbers]


class Encoder:
    """Safe to share between threads. Each call uses one core, and none spins while it waits."""

    def __init__(self, weights: Path, tokenizer: Path) -> None:
        # Imported here because commands that never search should not pay for them.
        import onnxruntime
        from tokenizers import Tokenizer

        with weights.open("rb") as file:
            self.sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self._tokenizer.no_padding()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(
            str(weights), options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [argument.name for argument in self._session.get_inputs()]
        probes = np.array([self.embed(text) for text in _UNRELATED_TEXTS])
        self.dimensions: int = probes.shape[1]
        baseline = float((probes @ probes.T)[np.triu_indices(len(probes), 1)].mean())
        self._baseline = baseline if 0.15 < baseline < 0.99 else 0

    @property
    def fingerprint(self) -> str:
        """Names the weights, so that vectors stay valid when the same model moves."""
        return self.sha256[:16]

    def embed(self, text: str) -> Vector:
        """A unit vector."""
        return self._run(text).plain

    def read_query(self, text: str) -> Reading:
        if len(text) > _QUERY_HEAD + _QUERY_TAIL:
            # What is asked stands at either end of a long prompt, and what was pasted between.
            text = f"{text[:_QUERY_HEAD]} {text[-_QUERY_TAIL:]}"
        return self._run(text)

    def likeness(self, cosines: Floats) -> Floats:
        """Cosines on the default model's scale, where unrelated texts are near 0."""
        return (cosines - self._baseline) / (1 - self._baseline) if self._baseline else cosines

    def _run(self, text: str) -> Reading:
        """Texts go one at a time: in an int8 model a batch changes each result."""
        text = text[:_MAX_CHARACTERS].encode(errors="replace").decode()
        encoding = self._tokenizer.encode(text)
        ids = np.array([encoding.ids], dtype=np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        output = self._session.run(None, {name: inputs[name] for name in self._inputs})[0][0]
        return Reading(text, encoding, np.atleast_2d(output))


def _unit(vector: Floats) -> Vector:
    norm = math.sqrt(vector @ vector)
    if not 0 < norm < math.inf:
        raise ValueError("The model gave a vector without a direction.")
    return np.asarray(vector / norm, dtype=np.float32)


def quantise(vector: Vector) -> bytes:
    """One signed byte for each dimension. A cosine ignores scale, so none is stored."""
    return bytes(np.rint(vector * (127 / np.abs(vector).max())).astype(np.int8))


def dequantise(stored: bytes) -> Vector:
    return _unit(np.frombuffer(stored, np.int8).astype(np.float32))
