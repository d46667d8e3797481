"""Fits a network to bags of pieces. There are few examples, so most of this is against overfitting."""

from dataclasses import dataclass

import numpy as np

from examples import END_BARE, END_QUESTION, END_STOP, FIRST_CLASS, UNKNOWN, Array, Examples, ranges
from network import FILTER_WIDTH, SETTINGS, Network, Windows, pool


@dataclass(frozen=True)
class Recipe:
    seed: int = 0
    steps: int = 1500
    batch: int = 128
    rate: float = 0.01
    # Pretrained vectors move slowly; those of punctuation start from nothing.
    word_rate: float = 0.005
    mark_rate: float = 0.1
    decay: float = 0.02
    # The target for an attack is 1 less this, as some labels are arguable.
    doubt: float = 0.1
    # The shares of words, closing punctuation, features and settings that are hidden or changed.
    word_dropout: float = 0.12
    stop_dropout: float = 0.25
    feature_dropout: float = 0.25
    setting_dropout: float = 0.3
    noise: float = 0.17
    # How fast negative weights shrink. They let benign words excuse an attack.
    excuse_decay: float = 1.5
    # The cost of a filter's firing, which makes it selective.
    sparsity: float = 0.002


class Fitter:
    def __init__(self, examples: Examples, vectors: Array, recipe: Recipe) -> None:
        self.examples, self.recipe = examples, recipe
        self.random = np.random.default_rng(recipe.seed)
        self.network = Network(vectors, self.random)
        self.shares = examples.bag_shares()
        self.momentum = {name: np.zeros_like(w) for name, w in self.network.weights.items()}
        self.variance = {name: np.zeros_like(w) for name, w in self.network.weights.items()}
        self.vector_variance = np.full(len(self.network.vectors), 1e-5, np.float32)

    def fit(self, rows: Array) -> Network:
        """Trains on the rows that are marked."""
        weights = self.examples.bag_weights() * rows[self.examples.bag_row]
        batches = self.random.choice(len(weights), (self.recipe.steps, self.recipe.batch), p=weights / weights.sum())
        for step, bags in enumerate(batches):
            self._descend(self._gradients(bags), step)
        return self.network

    def _chance(self, shape: tuple[int, ...]) -> Array:
        return self.random.random(shape, np.float32)

    def _gradients(self, bags: Array) -> dict[str, Array]:
        """Returns the weights' gradients, and moves the vectors of the tokens in the bags."""
        e, recipe, network = self.examples, self.recipe, self.network
        sizes = e.bag_end[bags] - e.bag_start[bags]
        pieces, bag_of = ranges(e.bag_start[bags], sizes), np.repeat(np.arange(len(bags)), sizes)
        length = e.length[pieces]
        offset, tokens = np.cumsum(length) - length, e.tokens[ranges(e.offset[pieces], length)]
        chance = self._chance(tokens.shape)
        tokens[(tokens >= FIRST_CLASS) & (chance < recipe.word_dropout)] = UNKNOWN
        tokens[((tokens == END_STOP) | (tokens == END_QUESTION)) & (chance < recipe.stop_dropout)] = END_BARE
        used, local = np.unique(tokens, return_inverse=True)
        vectors = network.vectors[used]
        vectors += (self._chance(vectors.shape) - 0.5) * recipe.noise
        pooled, position = pool(network.table(vectors), local, offset, length)

        windows = Windows.over(e, pieces, (e.joint[pieces] > 0) & (np.diff(bag_of, prepend=-1) == 0))
        changed = self._chance(windows.size.shape) < recipe.setting_dropout
        windows.setting[changed] = self.random.integers(SETTINGS, size=changed.sum())
        features = pooled[windows.members].max(0)
        mask = (self._chance(features.shape) > recipe.feature_dropout) / np.float32(1 - recipe.feature_dropout)
        bag = bag_of[windows.members[0]]
        counts = e.attack[pieces][windows.members].any(0) | (e.label[e.bag_row[bags]] == 0)[bag]
        slope = self._loss_slope(network.logits(features * mask, windows), bags, bag, counts)
        gradients, by_feature = network.head_gradients(features * mask, windows, slope)
        by_feature[: len(pieces)] += recipe.sparsity / len(pieces)

        # Each filter's slope goes back to the three tokens at which it was greatest.
        window, which = np.nonzero((features > 0) & (mask > 0) & (np.abs(by_feature) > 1e-7))
        piece = windows.members[(pooled[windows.members[:, window], which]).argmax(0), window]
        first, value = offset[piece] + position[piece, which], by_feature[window, which]
        width = pooled.shape[1]
        by_table = np.zeros(len(used) * FILTER_WIDTH * width, np.float32)
        for k in range(FILTER_WIDTH):
            np.add.at(by_table, (local[first + k] * FILTER_WIDTH + k) * width + which, value)
        by_row = by_table.reshape(len(used), -1)
        self._move_vectors(used, by_row @ network.weights["filters"].T)
        return gradients | {"filters": vectors.T @ by_row, "filter_bias": by_row[:, :width].sum(0)}

    def _loss_slope(self, logits: Array, bags: Array, bag: Array, counts: Array) -> Array:
        """The loss is the cross-entropy of a soft maximum over each bag's windows."""
        powers = np.exp(2 * np.clip(logits, -30, 30).astype(np.float64)) * counts[:, None]
        totals = np.stack([np.bincount(bag, column, len(bags)) for column in powers.T], 1) + 1e-40
        target = self.examples.label[self.examples.bag_row[bags]] * (1 - self.recipe.doubt)
        error = (1 / (1 + totals**-0.5) - target[:, None]) * self.shares[bags] / len(bags)
        slope: Array = ((error / totals)[bag] * powers).astype(np.float32)
        return slope

    def _move_vectors(self, used: Array, gradient: Array) -> None:
        """Adagrad."""
        self.vector_variance[used] += (gradient * gradient).mean(1)
        rate = np.where(used < FIRST_CLASS, self.recipe.mark_rate, self.recipe.word_rate).astype(np.float32)
        self.network.vectors[used] -= (rate / np.sqrt(self.vector_variance[used]))[:, None] * gradient

    def _descend(self, gradients: dict[str, Array], step: int) -> None:
        """AdamW, at a rate that rises, holds and falls."""
        rate = self.recipe.rate * min(1, (step + 1) / 50, 2 * (1 - step / self.recipe.steps))
        for name, weights in self.network.weights.items():
            self.momentum[name] += 0.1 * (gradients[name] - self.momentum[name])
            self.variance[name] += 0.01 * (gradients[name] ** 2 - self.variance[name])
            move = self.momentum[name] / (np.sqrt(self.variance[name] / (1 - 0.99 ** (step + 1))) + 1e-7)
            if name.startswith("by_"):
                move *= 0.3
            if not name.endswith("bias"):
                move += self.recipe.decay * weights
            if name in ("common", "by_surface"):
                move += self.recipe.excuse_decay * np.minimum(weights, 0)
            weights -= rate * move
