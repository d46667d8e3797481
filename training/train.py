"""Trains and calibrates the classifier, and prints how it does on what each fold left out."""

import argparse
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from calibrate import MEDIUM_RANK, Scores
from examples import FOLDS, SURFACES, Array, Examples
from export import encode
from fit import Fitter, Recipe
from network import Network, class_vectors
from tally import Tallier, Tally


def report(scores: Scores) -> None:
    """Prints the rates of rules and classifier together. A fold's levels are set without its rows."""
    e = scores.examples
    print("| Surface | Left out | Label | Texts | Rules alone | Medium | High |\n|---|---|---|---|---|---|---|")
    for surface, name in enumerate(SURFACES):
        medium, high = e.rules >= MEDIUM_RANK, e.rules > MEDIUM_RANK
        for fold in range(-1, len(FOLDS)):
            scale = scores.calibrate(surface, e.fold != fold)
            logits = scores.of_rows(scale)
            medium |= (e.fold == fold) & (logits >= scale.medium)
            high |= (e.fold == fold) & (logits >= scale.high)
        for label in (1, 0):
            rows = scores.measured & (e.surface == surface) & (e.label == label)
            groups = {str(group): rows & (scores.group == group) for group in np.unique(scores.group[rows])}
            for group, members in (groups | {"all but ours": rows & np.isin(e.role, ["public", "unseen"])}).items():
                rates = " | ".join(f"{flags[members].mean():.2%}" for flags in (e.rules >= MEDIUM_RANK, medium, high))
                print(f"| {name} | {group} | {'attack' if label else 'benign'} | {members.sum()} | {rates} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tokens", type=Path, help="directory that prepare wrote")
    parser.add_argument("weights", type=Path, help="file to write")
    arguments = parser.parse_args()
    examples, vectors = Examples(arguments.tokens), class_vectors(Path(__file__).parent)
    scores, tallier, everything = Scores(examples), Tallier(examples), np.ones(len(examples.label), bool)

    def learn(rows: Array, left_out: Array) -> tuple[Network, Tally]:
        network, tally = Fitter(examples, vectors, Recipe()).fit(rows), tallier.fit(rows)
        pieces = np.flatnonzero((left_out & scores.measured)[examples.row])
        scores.alone[pieces], best = network.score(examples, pieces)
        scores.best[pieces] = tallier.blend(tally, pieces, best)
        return network, tally

    with ThreadPoolExecutor() as threads:
        folds = [threads.submit(learn, examples.kept_by(fold), examples.fold == fold) for fold in range(len(FOLDS))]
        network, tally = learn(everything, examples.role == "unseen")
        for fold in folds:
            fold.result()
    scales = [scores.calibrate(surface, everything) for surface in range(len(SURFACES))]
    arguments.weights.write_bytes(encode(network, tally, scales))
    report(scores)


if __name__ == "__main__":
    main()
