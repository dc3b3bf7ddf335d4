"""Runs an ONNX sentence model."""

import hashlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float32]

_MAX_TOKENS = 256
# More than those tokens can cover, so that a long memory is not tokenised to its end.
_MAX_CHARACTERS = 8 * _MAX_TOKENS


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
        self.dimensions = len(self.embed("A first text shows that the model works."))

    @property
    def fingerprint(self) -> str:
        """Names the weights, so that vectors stay valid when the same model moves."""
        return self.sha256[:16]

    def embed(self, text: str) -> Vector:
        """A unit vector. Texts go one at a time: in an int8 model a batch changes each result."""
        encodable = text[:_MAX_CHARACTERS].encode(errors="replace").decode()
        ids = np.array([self._tokenizer.encode(encodable).ids], dtype=np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        output = self._session.run(None, {name: inputs[name] for name in self._inputs})[0][0]
        pooled = output.mean(axis=0) if output.ndim == 2 else output
        norm = float(np.linalg.norm(pooled))
        if not 0 < norm < np.inf:
            raise ValueError("The model gave a vector without a direction.")
        return np.asarray(pooled / norm, dtype=np.float32)


def quantise(vector: Vector) -> bytes:
    """One signed byte for each dimension. A cosine ignores scale, so none is stored."""
    return bytes(np.rint(vector * (127 / np.abs(vector).max())).astype(np.int8))
