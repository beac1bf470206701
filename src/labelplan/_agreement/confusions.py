"""The pairs of classes that annotators confuse most, with examples."""

import numpy as np

from labelplan._agreement.findings import Confusion, Example
from labelplan._agreement.votes import Votes
from labelplan._core.arrays import Ints
from labelplan._core.pilot import Pilot

MOST_CONFUSIONS = 10
EXAMPLES = 3
EXAMPLE_LENGTH = 300


def confusions(pilot: Pilot, votes: Votes) -> tuple[tuple[Confusion, ...], int]:
    """The largest cells of the coincidence matrix (Krippendorff 2004), and how many more exist."""
    from scipy import sparse

    counts = votes.counts()
    weighted = counts.multiply(1 / np.maximum(votes.size - 1, 1)[:, None])
    cells = sparse.triu(counts.T @ weighted, 1, format="coo")
    found = []
    for cell in np.lexsort((cells.col, cells.row, -cells.data))[:MOST_CONFUSIONS]:
        a, b = cells.row[cell], cells.col[cell]
        both = counts[:, [a]].multiply(counts[:, [b]]).tocoo()
        evenest = both.row[np.lexsort((both.row, -both.data / votes.size[both.row] ** 2))]
        first, second = sorted([votes.classes[a], votes.classes[b]])
        found.append(
            Confusion(
                task=votes.tasks[votes.class_task[a]].name,
                first=first,
                second=second,
                items=len(evenest),
                share=float(cells.data[cell] / cells.data.sum()),
                examples=_examples(pilot, votes.rows[evenest[:EXAMPLES]]),
            )
        )
    return tuple(found), int(cells.nnz) - len(found)


def _examples(pilot: Pilot, rows: Ints) -> tuple[Example, ...]:
    items = pilot.items.iloc[rows]
    return tuple(
        Example(item, text if len(text) <= EXAMPLE_LENGTH else text[: EXAMPLE_LENGTH - 3] + "...")
        for item, text in zip(items["item"], items["text"], strict=True)
    )
