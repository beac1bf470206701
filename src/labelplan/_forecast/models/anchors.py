"""The user's own scores as measurements, and what a reader must know of them."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from labelplan._core.anchor import Anchor
from labelplan._core.basis import Basis
from labelplan._core.intervals import Z
from labelplan._forecast.measure.evidence import MERGED, Evidence
from labelplan._forecast.models.calibration import Measurements

ASSUMED_TEST_ITEMS = 200
TRAINING_NOISE = 0.01  # of a score, between runs on like data
SHARED_ERROR = 0.5  # the correlation of two anchors' errors, as they tend to share a test set


def measurements_of(anchors: Sequence[Anchor]) -> Measurements:
    errors = np.array([standard_error(anchor) for anchor in anchors])
    correlation = SHARED_ERROR + (1 - SHARED_ERROR) * np.eye(len(anchors))
    return Measurements(
        items=np.array([anchor.items for anchor in anchors], float),
        labels=(MERGED,) * len(anchors),
        scores=np.array([anchor.score for anchor in anchors]),
        covariance=correlation * np.outer(errors, errors),
    )


def standard_error(anchor: Anchor) -> float:
    if anchor.margin is not None:
        return anchor.margin / Z
    sampling = anchor.score * (1 - anchor.score) / ASSUMED_TEST_ITEMS
    return float(np.sqrt(sampling + TRAINING_NOISE**2))


def anchor_notes(anchors: Sequence[Anchor], evidence: Evidence, metric: str) -> Basis:
    assumed = [
        f"Your anchors are {metric} on held-out items like the pilot's, from a model trained on "
        "labels as good as the pilot's merged ones. labelplan has not checked them."
    ]
    if any(anchor.margin is None for anchor in anchors):
        assumed.append(
            f"An anchor without a margin is as unsure as a score on {ASSUMED_TEST_ITEMS} test "
            'items. Give your own 90% margin as in --anchor "400=78%+-2%".'
        )
    return Basis(assumed=tuple(assumed), warnings=tuple(_warnings(anchors, evidence)))


def _warnings(anchors: Sequence[Anchor], evidence: Evidence) -> Iterator[str]:
    for small, large in combinations(anchors, 2):
        errors = standard_error(small), standard_error(large)
        if small.score - large.score > Z * np.hypot(*errors):
            yield (
                f"Your model scored less on {large.items:,} items than on {small.items:,}. Check "
                "the anchors: the forecast runs between them, and takes more labels to do no harm."
            )
            break
    if any(one.score - Z * standard_error(one) > evidence.ceiling for one in anchors):
        yield (
            f"An anchor is above {evidence.ceiling:.0%}, which is about all that the pilot's test "
            "labels allow. Check that it was scored on held-out items, and against like labels."
        )
    if evidence.features == "sparse":
        yield (
            "Strategies were compared on word features, which can rank them otherwise than a "
            "pretrained model does. If yours is one, add --features embeddings."
        )
