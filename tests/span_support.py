"""Synthetic sentences with marked towns."""

import numpy as np
import pandas as pd

from labelplan._kinds.tags import Span, answer_of


def sentences(n, noise=(0.0,), seed=0):
    """A town follows "in", and a noisy annotator marks any word at random."""
    rng, rows = np.random.default_rng(seed), []
    for item in range(n):
        town = " ".join(f"Town{k}" for k in rng.integers(99, size=rng.integers(1, 3)))
        before = " ".join(f"w{k}" for k in rng.integers(30, size=rng.integers(1, 4))) + " in "
        text, gold = f"{before}{town} now", [Span(len(before), len(before + town), "TOWN")]
        for who, share in enumerate(noise):
            wrong = [Span(0, text.index(" "), "TOWN")][: rng.integers(2)]
            label = answer_of(wrong if rng.random() < share else gold)
            rows.append((f"s{item:04}", f"a{who}", label, text, answer_of(gold)))
    return pd.DataFrame(rows, columns=["item", "annotator", "label", "text", "truth"])
