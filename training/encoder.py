"""Word vectors from a pretrained multilingual sentence encoder, run with NumPy alone."""

from collections import defaultdict

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import Tokenizer

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LAYERS, HEADS, WIDTH = 12, 12, 384
BATCH = 128

Floats = NDArray[np.float32]


def tokenizer(model: str) -> Tokenizer:
    loaded: Tokenizer = Tokenizer.from_file(hf_hub_download(model, "tokenizer.json"))
    loaded.no_padding()
    return loaded


class Encoder:
    """BERT's forward pass, for batches of one length."""

    def __init__(self) -> None:
        self.weights: dict[str, Floats] = load_file(hf_hub_download(MODEL, "model.safetensors"))
        self.tokenizer = tokenizer(MODEL)

    def embed(self, words: list[str]) -> Floats:
        """Returns a row for each word: its meaning, then the input vector of its last piece.

        The second half keeps the grammar that the first drops: "ignore" and "ignored" mean the same.
        """
        pieces = [encoding.ids for encoding in self.tokenizer.encode_batch(words)]
        by_length = defaultdict(list)
        for i, ids in enumerate(pieces):
            by_length[len(ids)].append(i)
        vectors = np.empty((len(words), 2 * WIDTH), np.float32)
        for rows in by_length.values():
            for at in range(0, len(rows), BATCH):
                batch = rows[at : at + BATCH]
                inputs = self.weights["embeddings.word_embeddings.weight"][[pieces[i] for i in batch]]
                vectors[batch] = np.hstack([self._forward(inputs).mean(1), inputs[:, -2]])
        return vectors

    def _forward(self, inputs: Floats) -> Floats:
        count, length, _ = inputs.shape
        x = inputs + self.weights["embeddings.position_embeddings.weight"][:length]
        x += self.weights["embeddings.token_type_embeddings.weight"][0]
        x = self._norm(x.reshape(-1, WIDTH), "embeddings")
        for layer in range(LAYERS):
            name = f"encoder.layer.{layer}"
            query, key, value = (
                self._dense(x, f"{name}.attention.self.{part}").reshape(count, length, HEADS, -1).swapaxes(1, 2)
                for part in ("query", "key", "value")
            )
            attention = query @ key.swapaxes(2, 3) * (WIDTH / HEADS) ** -0.5
            attention = np.exp(attention - attention.max(3, keepdims=True))
            mixed = (attention / attention.sum(3, keepdims=True) @ value).swapaxes(1, 2).reshape(-1, WIDTH)
            x = self._norm(x + self._dense(mixed, f"{name}.attention.output.dense"), f"{name}.attention.output")
            inner = self._dense(x, f"{name}.intermediate.dense")
            inner *= 0.5 + 0.5 * np.tanh(inner * (0.79788456 + 0.03567741 * inner * inner))  # GELU
            x = self._norm(x + self._dense(inner, f"{name}.output.dense"), f"{name}.output")
        return x.reshape(count, length, WIDTH)

    def _dense(self, x: Floats, name: str) -> Floats:
        dense: Floats = x @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"]
        return dense

    def _norm(self, x: Floats, name: str) -> Floats:
        x = x - x.mean(1, keepdims=True)
        x /= np.sqrt((x * x).mean(1, keepdims=True) + 1e-12)
        normal: Floats = x * self.weights[f"{name}.LayerNorm.weight"] + self.weights[f"{name}.LayerNorm.bias"]
        return normal
