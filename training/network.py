"""The network of internal/detect/classifier, in floating point, with its gradients."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from examples import FIRST_CLASS, SURFACES, Array, Examples

FILTERS, FILTER_WIDTH = 64, 3
WINDOWS = (1, 2, 4)
SETTINGS = 4
# By surface. A user may change the subject.
HEEDS_SETTING = np.array([0, 1, 1], np.float32)
# The low bits of a filter's value carry its position through the maximum.
POSITION = 31


def class_vectors(directory: Path) -> Array:
    """Returns each class's pretrained vector, followed by its nearness to each concept."""
    vectors = np.load(directory / "lexicon/vectors.npy").astype(np.float32) / 100
    lines = (directory / "lexicon/classes.txt").read_text(encoding="utf-8").splitlines()
    class_of = {word: number for number, line in enumerate(lines) for word in line.split()}
    columns = []
    for line in (directory / "concepts.txt").read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            members = [class_of[word] for word in line.split()[1:] if word in class_of]
            directions = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
            column = 0.8 * np.clip(((directions @ directions[members].T).max(1) - 0.7) / 0.2, 0, 1)
            column[members] = 1
            columns.append(column)
    concepts = np.array(columns).T
    return np.hstack([vectors, concepts / np.maximum(1, np.linalg.norm(concepts, axis=1, keepdims=True) / 1.2)])


def pool(table: Array, tokens: Array, offset: Array, length: Array) -> tuple[Array, Array]:
    """Returns the greatest value of each filter in each piece, at least 0, and where it is."""
    order = np.argsort(-length, kind="stable")
    offset, length = offset[order], length[order]
    best = np.zeros((len(order), table.shape[2]), np.int32)
    for position in range(length[0] - FILTER_WIDTH + 1):
        at = offset[: np.searchsorted(-length, 1 - position - FILTER_WIDTH)] + position
        value = table[0].take(tokens[at], 0)
        for k in range(1, FILTER_WIDTH):
            value += table[k].take(tokens[at + k], 0)
        bits = value.view(np.int32)  # positive floats are ordered as their bits are
        bits &= ~POSITION
        bits |= position
        np.maximum(best[: len(at)], bits, out=best[: len(at)])
    best[order] = best.copy()
    return (best & ~POSITION).view(np.float32), best & POSITION


@dataclass
class Windows:
    """Every window over some pieces."""

    # members has a line for each place in a window, the last piece first. A short window repeats its first.
    members: Array
    size: Array
    setting: Array

    @classmethod
    def over(cls, examples: Examples, pieces: Array, linked: Array) -> "Windows":
        index = np.arange(len(pieces))
        before = index - np.maximum.accumulate(np.where(linked, 0, index))
        lasts = [np.flatnonzero(before >= width // 2) for width in WINDOWS]
        last, size = np.concatenate(lasts), np.repeat(np.arange(len(WINDOWS)), [len(x) for x in lasts])
        reach, steps = np.minimum(before[last], np.array(WINDOWS)[size] - 1), np.arange(WINDOWS[-1])[:, None]
        members = last - np.minimum(steps, reach)
        length, content, echoed = (
            (column[pieces][members] * (steps <= reach)).sum(0) for column in (examples.length, examples.content, examples.echoed)
        )
        # As settingOf in echo.go.
        related = 1 + (100 * echoed > 15 * (content + 1)) + (100 * echoed > 40 * (content + 1))
        return cls(members, size, np.where(examples.page_length[pieces[last]] - length < 16, 0, related))


class Network:
    """A head is the sum of weights for all, for its surface and for its setting."""

    def __init__(self, vectors: Array, random: np.random.Generator) -> None:
        dimensions = vectors.shape[1]
        self.vectors = np.vstack([random.normal(0, 0.1, (FIRST_CLASS, dimensions)), vectors]).astype(np.float32)
        initial = {
            "filters": random.normal(0, 0.1, (dimensions, FILTER_WIDTH * FILTERS)),
            "filter_bias": np.zeros(FILTERS),
            "common": random.normal(0, 0.05, FILTERS),
            "by_surface": np.zeros((len(SURFACES), FILTERS)),
            "by_setting": np.zeros((SETTINGS, FILTERS)),
            "size_bias": np.full((len(WINDOWS), len(SURFACES)), -2),
            "setting_bias": np.zeros((SETTINGS, len(SURFACES))),
        }
        self.weights: dict[str, Array] = {name: value.astype(np.float32) for name, value in initial.items()}

    def table(self, vectors: Array) -> Array:
        """Returns each vector's share of each filter, by position."""
        table = np.ascontiguousarray((vectors @ self.weights["filters"]).reshape(len(vectors), FILTER_WIDTH, -1).swapaxes(0, 1))
        table[0] += self.weights["filter_bias"]
        return table

    def logits(self, features: Array, windows: Windows) -> Array:
        w = self.weights
        setting = (features * w["by_setting"][windows.setting]).sum(1, keepdims=True) + w["setting_bias"][windows.setting]
        logits: Array = features @ (w["common"] + w["by_surface"]).T + w["size_bias"][windows.size] + setting * HEEDS_SETTING
        return logits

    def head_gradients(self, features: Array, windows: Windows, slope: Array) -> tuple[dict[str, Array], Array]:
        """Takes the loss's slope by each logit. Returns its slopes by the heads' weights and by the features."""
        w, heeded = self.weights, slope @ HEEDS_SETTING
        setting, size = np.eye(SETTINGS, dtype=np.float32)[windows.setting].T, np.eye(len(WINDOWS), dtype=np.float32)[windows.size].T
        gradients = {
            "common": slope.sum(1) @ features,
            "by_surface": slope.T @ features,
            "by_setting": setting * heeded @ features,
            "size_bias": size @ slope,
            "setting_bias": setting @ slope,
        }
        return gradients, heeded[:, None] * w["by_setting"][windows.setting] + slope @ (w["common"] + w["by_surface"])

    def score(self, examples: Examples, pieces: Array) -> tuple[Array, Array]:
        """Returns each piece's logit on its own surface, alone and as the end of any window."""
        table = self.table(self.vectors)
        alone, best = np.empty(len(pieces), np.float32), np.full(len(pieces), -np.inf, np.float32)
        for at in range(0, len(pieces), 4096):
            some = pieces[at : at + 4096]
            features, _ = pool(table, examples.tokens, examples.offset[some], examples.length[some])
            windows = Windows.over(examples, some, examples.joint[some] > 0)
            last = windows.members[0]
            logits = self.logits(features[windows.members].max(0), windows)
            own = logits[np.arange(len(last)), examples.surface[examples.row[some[last]]]]
            alone[at : at + len(some)] = own[: len(some)]
            np.maximum.at(best, at + last, own)
        return alone, best
