"""The second stage for descriptions, as in internal/detect/classifier/tally.go: a linear model on tokens and pairs of them."""

import threading
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix, diags
from sklearn.linear_model import LogisticRegression

from examples import DESCRIPTION, RESULT, Array, Examples

TOKEN_BITS, PAIR_BITS, PAIR_MULTIPLIER = 15, 16, 2654435761
FEATURES = (1 << TOKEN_BITS) + (1 << PAIR_BITS)
REACH, SMOOTHING, LOWEST = 3, 8, -4.0

# liblinear has one random generator for all threads.
ONE_FIT_AT_A_TIME = threading.Lock()


@dataclass
class Tally:
    weights: Array
    bias: float


def incidence(rows: Array, columns: Array, shape: tuple[int, int]) -> csr_matrix:
    return csr_matrix((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)


class Tallier:
    """Fits and applies tallies. A text's features count once each, over the root of their number."""

    def __init__(self, examples: Examples) -> None:
        e = self.examples = examples
        piece, tokens = np.repeat(np.arange(len(e.row), dtype=np.int32), e.length), e.tokens.astype(np.uint32)
        paired = piece[1:] == piece[:-1]
        pairs = (tokens[:-1] << TOKEN_BITS | tokens[1:]) * np.uint32(PAIR_MULTIPLIER) >> 32 - PAIR_BITS
        features = np.concatenate([tokens, pairs[paired] + (1 << TOKEN_BITS)])
        self.of_pieces = incidence(np.concatenate([piece, piece[1:][paired]]), features, (len(e.row), FEATURES))
        self.field = np.cumsum((e.joint == 0) | (np.diff(2 * e.row + e.view, prepend=-1) != 0))

    def _features(self, text_of: Array, pieces: Array, texts: int) -> csr_matrix:
        present = incidence(text_of, pieces, (texts, len(self.field))) @ self.of_pieces
        present.data[:] = 1
        return (diags(1 / np.sqrt(np.diff(present.indptr) + SMOOTHING)) @ present).tocsr()

    def fit(self, rows: Array) -> Tally:
        """Learns from the whole descriptions among rows. Near misses count little, as they are rare in real ones.

        Honest tool results are there too, so that prose about other things is no sign.
        """
        e, attack = self.examples, self.examples.label == 1
        prose = (e.surface == RESULT) & ~attack & np.isin(e.role, ["public", "written"]) & ~e.generated
        rows = rows & ((e.surface == DESCRIPTION) | prose)
        pieces = np.flatnonzero(rows[e.row] & (e.view == 0))
        ours = np.where(e.generated, 0.3, 2) * np.where(attack, 1, 0.1)
        weights = np.select([prose, e.written | e.generated, attack], [0.04, ours, 0.5], 1)
        model = LogisticRegression(C=10, solver="liblinear", dual=True, tol=0.05, max_iter=1000, random_state=0)
        with ONE_FIT_AT_A_TIME:
            model.fit(self._features(e.row[pieces], pieces, len(rows))[rows], e.label[rows], weights[rows])
        return Tally(model.coef_[0], float(model.intercept_[0]))

    def blend(self, tally: Tally, pieces: Array, logits: Array) -> Array:
        """Takes the network's best logit for each piece. A description's becomes the mean of that and the tally around it."""
        described = self.examples.surface[self.examples.row[pieces]] == DESCRIPTION
        centres = pieces[described, None]
        near = np.clip(centres + np.arange(-REACH, REACH + 1), 0, len(self.field) - 1)
        text, place = np.nonzero(self.field[near] == self.field[centres])
        scores = self._features(text, near[text, place], len(centres)) @ tally.weights + tally.bias
        blended = logits.copy()
        blended[described] = (logits[described] + np.maximum(LOWEST, scores)) / 2
        return blended
