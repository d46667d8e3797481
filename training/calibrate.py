"""Sets each surface's levels on benign text that the scoring model was not trained on."""

from dataclasses import dataclass, replace

import numpy as np

from examples import Array, Examples

# The shares of benign texts at each level. The budgets are 1% and 0.1%: the rest is a margin.
WATCH_RATE, LOW_RATE, MEDIUM_RATE, HIGH_RATE = 0.3, 0.07, 0.008, 0.0005
# The weight of the written near misses, which are far harder than real text, by surface.
NEAR_MISSES = 0.09, 0.015, 0.006
# So many of the near misses may be high.
NEAR_MISS_HIGH_RATES = 0.002, 0.002, 0.008
# As in classifier.go. The discount is at most a share of the distance from high to medium.
FREE, MAX_WATCHED, DEEPEST_DISCOUNT, STEEPEST_SLOPE = 3, 32, 0.95, 0.5
MEDIUM_RANK = 2


@dataclass
class Scale:
    low: float
    medium: float
    high: float
    watch: float
    slope: float


UNDISCOUNTED = Scale(0, 0, 0, np.inf, 0)


class Scores:
    """The logits of the pieces, each from a model that did not see it: the network's for it alone, and the final ones."""

    def __init__(self, examples: Examples) -> None:
        self.examples = examples
        self.alone = np.full(len(examples.row), -99, np.float32)
        self.best = self.alone.copy()
        self.group = np.where(examples.written, examples.role, np.where(examples.role == "planted", "planted", examples.source))
        self.measured = ((examples.fold >= 0) & ~examples.generated | (examples.role == "unseen")) & ~self._repeats()

    def _repeats(self) -> Array:
        """Marks the unseen rows that mostly repeat an earlier one, as contribution guides do."""
        e, repeats = self.examples, np.zeros(len(self.examples.label), bool)
        seen: dict[str, set[int]] = {}
        for row in np.flatnonzero(e.role == "unseen"):
            digests, known = set(e.digest[e.first_piece[row] : e.first_piece[row + 1]].tolist()), seen.setdefault(e.source[row], set())
            repeats[row] = len(digests & known) > len(digests) / 2
            known |= digests
        return repeats

    def of_rows(self, scale: Scale) -> Array:
        """Returns each row's highest logit, less its discount."""
        e = self.examples
        text = 2 * e.row + e.view
        best = np.full(2 * len(e.label), -99, np.float32)
        np.maximum.at(best, text, self.best)
        watched = self.alone > scale.watch
        distinct = np.unique(np.stack([text[watched], self.alone[watched].view(np.int32)]), axis=1)[0]
        counts = np.clip(np.bincount(distinct, minlength=len(best)), FREE, MAX_WATCHED)
        logits: Array = (best - scale.slope * np.log2(counts / FREE)).reshape(-1, 2).max(1)
        return logits

    def weights(self, rows: Array, surface: int) -> Array:
        """Weighs benign rows so that each source counts alike, but for small ones.

        Rows with the same logit have the same worst sentence, and count once.
        """
        index = np.flatnonzero(rows)
        rows = np.zeros_like(rows)
        rows[index[np.unique(self.of_rows(UNDISCOUNTED)[index], return_index=True)[1]]] = True
        weights = np.zeros(len(rows))
        for group in np.unique(self.group[rows & ~self.examples.written]):
            members = rows & (self.group == group)
            weights[members] = min(members.sum(), 500) / members.sum()
        near_misses = rows & (self.group == "written")
        weights[near_misses] = weights.sum() * NEAR_MISSES[surface] / near_misses.sum()
        return weights

    def calibrate(self, surface: int, rows: Array) -> Scale:
        """Fits a scale to the benign ones of rows. What the rules flag is spent from medium's budget."""
        e = self.examples
        rows = rows & self.measured & (e.surface == surface) & (e.label == 0)
        weights, near_misses = self.weights(rows, surface), rows & (self.group == "written")
        scale = replace(UNDISCOUNTED)
        doubtful = np.full(len(e.label), -99, np.float32)
        np.maximum.at(doubtful, e.row, self.alone)
        scale.watch = level(doubtful, weights, WATCH_RATE)
        for _ in range(3):  # the levels and the slope depend on each other
            scale.slope = min(STEEPEST_SLOPE, DEEPEST_DISCOUNT * (scale.high - scale.medium) / np.log2(MAX_WATCHED / FREE))
            logits = self.of_rows(scale)
            scale.low = level(logits, weights, LOW_RATE)
            scale.medium = level(np.where(e.rules >= MEDIUM_RANK, np.inf, logits), weights, MEDIUM_RATE)
            scale.high = max(level(logits, weights, HIGH_RATE), level(logits, near_misses * 1.0, NEAR_MISS_HIGH_RATES[surface]))
        if not scale.low < scale.medium < scale.high:
            raise ValueError(f"the rules alone use up the budget of surface {surface}")
        return scale


def level(logits: Array, weights: Array, rate: float) -> float:
    """Returns the logit that just less than a share of the weight reaches."""
    order = np.argsort(-logits)
    return float(logits[order][np.searchsorted(np.cumsum(weights[order]), rate * weights.sum())]) + 1e-3
