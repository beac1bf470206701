"""Agreement between pairs of annotators."""

import numpy as np

from labelplan._agreement import coefficients
from labelplan._agreement.findings import PairAgreement
from labelplan._agreement.votes import Votes
from labelplan._core.arrays import Ints

MOST_PAIRED = 200  # annotators: the work grows with the square of this
MOST_PAIRS = 200


def by_pair(votes: Votes) -> tuple[tuple[PairAgreement, ...], int]:
    """The pairs who share the most items, among the busiest annotators, and how many more do."""
    from scipy import sparse

    busiest = np.sort(np.argsort(-votes.by_annotator(votes.has_peers), kind="stable")[:MOST_PAIRED])
    cells = (votes.label_annotator, votes.label_item)
    shape = (len(votes.annotators), len(votes.rows))
    answers = sparse.csr_array((votes.label_class + 1, cells), shape=shape)[busiest]
    worked = answers.sign()
    shared = np.triu((worked @ worked.T).toarray(), 1)
    firsts, seconds = shared.nonzero()
    listed = np.argsort(-shared[firsts, seconds], kind="stable")[:MOST_PAIRS]
    pairs = []
    for a, b in zip(firsts[listed], seconds[listed], strict=True):
        own, other = answers[[a]], answers[[b]]
        _, i, j = np.intersect1d(own.indices, other.indices, True, return_indices=True)
        names = votes.annotators[busiest[a]], votes.annotators[busiest[b]]
        pairs.append(_compare(votes, names, own.data[i] - 1, other.data[j] - 1))
    return tuple(pairs), len(firsts) - len(pairs)


def _compare(votes: Votes, names: tuple[str, str], first: Ints, second: Ints) -> PairAgreement:
    return PairAgreement(
        *names,
        items=len(first),
        observed_agreement=float(np.mean(first == second)),
        cohen_kappa=coefficients.cohen(votes, first, second).pooled(),
    )
