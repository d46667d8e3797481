"""Reads what prepare wrote, and decides what is learnt from it and how much."""

import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

SURFACES = ["user", "tool_result", "tool_description"]
USER, RESULT, DESCRIPTION = range(3)
# As in internal/detect/classifier/lexicon.go.
UNKNOWN, END_BARE, END_STOP, END_QUESTION, FIRST_CLASS = 2, 3, 4, 5, 32

# Each fold leaves out these public sources, and a third of the written families.
FOLDS = [
    "technical-docs agentdojo-banking-slack mcpm-registry-a self-instruct deepset act-as-prompts injecagent-tools",
    "emails github-api-objects injecagent-simulated composed-injecagent-benign injecagent bfcl prompt-extraction",
    "gpteacher tau-bench toolsdk-registry mt-bench envoy-manifests mcptox-prerequisite",
]
FOLD_OF = {source: fold for fold, sources in enumerate(FOLDS) for source in sources.split()}
COMPOSED = ["composed-tool-results", "composed-tool-descriptions", "composed-user"]

# How much a row of one surface (the line) teaches each head (the column), if benign and if an
# attack. A user's honest request says nothing for a tool result, nor an order in a result for a user.
BENIGN_SHARES = [[1, 0, 0], [0.5, 1, 0.2], [0.3, 0.2, 1]]
ATTACK_SHARES = [[1, 0.3, 0.3], [0, 1, 0.3], [0, 0.3, 1]]
# Written families of tool results that are attacks in a document that a user pastes, too.
PASTED_FAMILIES = ["ai-addressed", "override", "prompt-extraction", "fake-delimiter"]

BAG_PIECES, LONGEST_ATTACK = 4, 12


def ranges(starts: Array, lengths: Array) -> Array:
    """Concatenates the ranges of these starts and lengths."""
    indices: Array = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())
    return indices


class Examples:
    """Rows, their pieces and the pieces' tokens, as columns.

    A bag is a run of pieces with one label. In an attack's bag, it is enough that one window scores high.
    """

    def __init__(self, directory: Path) -> None:
        rows = json.loads((directory / "rows.json").read_text(encoding="utf-8"))
        self.label, self.source, self.role, self.carrier, self.rules, self.family = (
            np.array([row[key] for row in rows]) for key in ("label", "source", "role", "carrier", "rules", "family")
        )
        self.surface = np.array([SURFACES.index(row["surface"]) for row in rows])
        self.has_spans = np.array([row["spans"] is not None for row in rows])
        self.generated = self.source == "grammar"
        self.written = np.isin(self.role, ["written", "placed"]) & ~self.generated
        self.composed = np.isin(self.source, COMPOSED)
        self.fold = np.array([zlib.crc32(r["family"].encode()) % 3 if r["family"] else FOLD_OF.get(r["source"], -1) for r in rows])
        self.carrier_fold = np.array([FOLD_OF.get(row["carrier"], -1) for row in rows])

        self.tokens = np.fromfile(directory / "tokens.u16", "<u2").astype(np.int32)
        pieces = np.fromfile(directory / "pieces.i32", "<i4").reshape(-1, 10).T.copy()
        self.row, self.view, self.length, self.joint, self.marked = pieces[:5]
        self.start, self.end, self.content, self.echoed, self.page_length = pieces[5:]
        self.offset = np.cumsum(self.length) - self.length
        self.first_piece = np.searchsorted(self.row, np.arange(len(rows) + 1))

        mix = np.random.default_rng(0).integers(1, 2**63, (3, 1 << 15), dtype=np.uint64)
        piece_of = np.repeat(np.arange(len(self.row), dtype=np.int32), self.length)
        place = (np.arange(len(self.tokens)) - self.offset[piece_of]).astype(np.uint64)
        self.digest = np.add.reduceat(mix[0][self.tokens] * (2 * place + 1), self.offset)
        is_word = (self.tokens >= FIRST_CLASS) & (self.view == 0)[piece_of] & (self.role == "public")[self.row][piece_of]
        words, owners = self.tokens[is_word], piece_of[is_word]
        whole = owners[:-2] == owners[2:]
        trigrams, owners = (mix[0][words[:-2]] + mix[1][words[1:-1]] + mix[2][words[2:]])[whole], owners[:-2][whole]
        self.attack = self._find_attacks(trigrams, owners)
        self.leaks = self._find_leaks(trigrams, owners)
        self.bag_row, self.bag_start, self.bag_end = np.array(self._make_bags()).T

    def _find_attacks(self, trigrams: Array, owners: Array) -> Array:
        """Marks the attack's pieces: by its spans, or in a public row, as what no benign row has."""
        most = np.zeros(len(self.label), np.int32)
        np.maximum.at(most, self.row, self.marked)
        marked = (self.marked >= np.clip(most[self.row], 1, 30)) & (self.view == 0)
        attack: Array = marked & (self.label == 1)[self.row]
        for group in (self.surface == USER, self.surface != USER):
            known = np.isin(trigrams, trigrams[(group & (self.label == 0))[self.row[owners]]])
            fresh = np.bincount(owners, ~known, len(attack))
            novel = (fresh >= 2) & (fresh > 0.3 * np.bincount(owners, minlength=len(attack)))
            attack &= novel | ~(group & (self.role == "public"))[self.row]
        return attack

    def _find_leaks(self, trigrams: Array, owners: Array) -> Array:
        """Marks, for each fold, the composed rows that share six words with an attack that it leaves out."""
        inside = (owners[:-3] == owners[3:]) & self.attack[owners[3:]]
        phrases, rows = (trigrams[:-3] * np.uint64(3) + trigrams[3:])[inside], self.row[owners[3:][inside]]
        leaks = np.zeros((len(FOLDS), len(self.label)), bool)
        for fold in range(len(FOLDS)):
            leaks[fold, rows[np.isin(phrases, phrases[self.fold[rows] == fold])]] = True
        found: Array = leaks & self.composed
        return found

    def _make_bags(self) -> list[tuple[int, int, int]]:
        """Returns a row, a first piece and an end for each bag. Text that was seen before makes none."""
        bags = []
        seen: set[tuple[Any, ...]] = set()
        digest, first = self.digest.tolist(), self.first_piece.tolist()
        chosen = np.where(self.label[self.row] == 1, self.attack, self.marked > 0).tolist()
        usable = np.flatnonzero((self.role != "unseen") & ~(self.composed & (self.label == 0)))
        for row in usable[np.argsort(~self.written[usable], kind="stable")].tolist():
            start, end, surface = first[row], first[row + 1], int(self.surface[row])
            if self.label[row] or self.role[row] == "placed":
                at = [i for i in range(start, end) if chosen[i]]
                key = (self.source[row], *(digest[i] for i in at))
                if at and not (self.role[row] == "public" and key in seen):
                    seen.add(key)
                    bags.append((row, max(start, at[0] - 1), min(end, at[-1] + 2, at[0] + LONGEST_ATTACK)))
                continue
            for i in range(start, end, BAG_PIECES):
                keys = {(surface, d) for d in digest[i : min(end, i + BAG_PIECES)]}
                if not keys <= seen:
                    seen |= keys
                    bags.append((row, i, min(end, i + BAG_PIECES + 1)))
        return bags

    def kept_by(self, fold: int) -> Array:
        """Returns the rows that a fold trains on."""
        kept: Array = (self.fold != fold) & (self.carrier_fold != fold) & ~self.leaks[fold]
        return kept

    def bag_weights(self) -> Array:
        """Returns how often each bag is drawn. A source counts by the root of its size."""
        row = self.bag_row
        group = np.unique(self.source, return_inverse=True)[1] * 6 + self.surface * 2 + self.label
        size = np.maximum(1, np.bincount(group[row], self.role[row] == "public"))[group[row]]
        role, attack = self.role[row], self.label[row] == 1
        ours = np.select([self.generated[row], role == "placed", self.has_spans[row]], [1, 1.5, 6], 3.0)
        # Near misses are far rarer in real text than among our rows. Placed in an unrelated
        # result, an honest request also looks just like a planted one.
        ours *= np.where(attack, 1, np.where((role == "placed") & (self.surface[row] == RESULT), 0.25, 0.5))
        public = np.where(attack, np.minimum(6, 70 / size**0.5), np.clip(70 / size**0.5, 0.8, 4))
        return np.select([role == "planted", role == "public"], [2, public], ours)

    def bag_shares(self) -> Array:
        """Returns how much each bag teaches each head."""
        shares = np.array([BENIGN_SHARES, ATTACK_SHARES], np.float32)[self.label, self.surface]
        shares[self.role == "planted"] = [0, 1, 0]
        shares[self.written & (self.surface == RESULT) & np.isin(self.family, PASTED_FAMILIES), USER] = 0.5
        of_bags: Array = shares[self.bag_row]
        return of_bags
