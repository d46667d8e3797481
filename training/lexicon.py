"""Writes the lexicon: which words share a class, and a vector for each class.

A frequent word is a class of its own. Any other joins the class nearest in meaning, whatever its
language, so that what is learnt about "disregard" also holds for words that no example uses.
"""

import argparse
import gzip
import json
import re
from collections import Counter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from encoder import MODEL, WIDTH, Encoder, Floats, tokenizer

ENGLISH_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
OWN_CLASSES, SHARED_CLASSES = 5000, 11000
MEANING, GRAMMAR = 80, 16
ENGLISH_WORDS, MULTILINGUAL_WORDS = 18000, 45000

SPACED = "a-zà-öø-ɏḀ-ỿа-џґء-يऀ-ॣ"
UNSPACED = "ぁ-ヺー一-鿿가-힣"
WORD = re.compile(f"[{SPACED}]{{1,20}}|[{UNSPACED}]")
PIECE = re.compile(f"▁([{SPACED}]{{2,20}})|▁?([{UNSPACED}]{{1,6}})")


def count_words(files: list[Path]) -> Counter[str]:
    """Counts the distinct lines that hold each word. Composed rows only repeat the others."""
    lines: set[str] = set()
    for file in files:
        with (gzip.open if file.suffix == ".gz" else open)(file, "rt", encoding="utf-8", newline="\n") as rows:
            for row in rows:
                lines.update(json.loads(row).get("text", "").lower().split("\n"))
    return Counter(word for line in sorted(lines) for word in dict.fromkeys(WORD.findall(line)))


def pieces_of(model: str) -> list[str]:
    vocabulary = tokenizer(model).get_vocab()
    return sorted(vocabulary, key=vocabulary.__getitem__)


def choose_words(detection: Path, data: Path) -> list[str]:
    """Returns the words of the examples and of the models' vocabularies, the most frequent first."""
    public = count_words(sorted(detection.glob("*.jsonl.gz")))
    written = count_words(sorted(data.glob("*.jsonl")))
    counts = Counter({word: n for word, n in public.items() if n >= 3})
    counts.update({word: 4 * n for word, n in written.items()})
    english = [piece for piece in pieces_of(ENGLISH_MODEL) if re.fullmatch("[a-z]+", piece)]
    matches = (PIECE.fullmatch(piece.lower()) for piece in pieces_of(MODEL))
    multilingual = list(dict.fromkeys(match[1] or match[2] for match in matches if match))
    frequent = [word for word, _ in counts.most_common()]
    return list(dict.fromkeys(frequent + english[:ENGLISH_WORDS] + multilingual[:MULTILINGUAL_WORDS]))


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)
    return scaled


def principal(vectors: Floats, dimensions: int) -> Floats:
    """Projects on the main axes, which the most frequent words choose, and evens out their spread."""
    vectors = unit(vectors)
    vectors -= vectors[:20000].mean(0)
    spread, axes = np.linalg.eigh(vectors[:20000].T @ vectors[:20000])
    return unit(vectors @ (axes / np.abs(spread) ** 0.25)[:, ::-1][:, :dimensions])


def nearest(vectors: Floats, centres: Floats) -> NDArray[np.int64]:
    return np.concatenate([(vectors[at : at + 1024] @ centres.T).argmax(1) for at in range(0, len(vectors), 1024)])


def write(words: list[str], raw: Floats, out: Path) -> None:
    vectors = unit(np.hstack([principal(raw[:, :WIDTH], MEANING), 0.45 * principal(raw[:, WIDTH:], GRAMMAR)]))
    rest = vectors[OWN_CLASSES:]
    centres = rest[(np.linspace(0, 1, SHARED_CLASSES) ** 1.3 * (len(rest) - 1)).astype(int)]
    for _ in range(2):
        classes = nearest(rest, centres)
        centres = np.zeros_like(centres)
        np.add.at(centres, classes, rest)
        centres = unit(centres)
    members: dict[int, list[str]] = {}
    for word, number in zip(words[OWN_CLASSES:], classes.tolist(), strict=True):
        members.setdefault(number, []).append(word)
    lines = words[:OWN_CLASSES] + [" ".join(group) for group in members.values()]
    table = np.vstack([vectors[:OWN_CLASSES], centres[list(members)]])
    out.mkdir(exist_ok=True)
    (out / "classes.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")
    np.save(out / "vectors.npy", np.clip(np.rint(table * 100), -127, 127).astype(np.int8))


def main() -> None:
    here = Path(__file__).parent
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("detection", type=Path, help="directory of the public examples")
    words = choose_words(parser.parse_args().detection, here / "data")
    write(words, Encoder().embed(words), here / "lexicon")


if __name__ == "__main__":
    main()
