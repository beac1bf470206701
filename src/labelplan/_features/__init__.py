"""Items to a matrix: text, numbers, embeddings and word senses."""

from labelplan._features.duplicates import (
    Copies,
    count_copies,
    near_copy_groups,
    repeats_as_often,
    text_groups,
)
from labelplan._features.registry import build_features, choose_features

__all__ = [
    "Copies",
    "build_features",
    "choose_features",
    "count_copies",
    "near_copy_groups",
    "repeats_as_often",
    "text_groups",
]
