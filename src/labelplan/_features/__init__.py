"""Items to a matrix: text, numbers, embeddings and word senses."""

from labelplan._features.duplicates import (
    Copies,
    count_copies,
    near_copy_groups,
    repeats_as_often,
    split_groups,
    text_groups,
)
from labelplan._features.registry import (
    Features,
    best_features,
    build_features,
    builders_of,
    choose_features,
    feature_reader,
    parts_of,
)

__all__ = [
    "Copies",
    "Features",
    "best_features",
    "build_features",
    "builders_of",
    "choose_features",
    "count_copies",
    "feature_reader",
    "near_copy_groups",
    "parts_of",
    "repeats_as_often",
    "split_groups",
    "text_groups",
]
