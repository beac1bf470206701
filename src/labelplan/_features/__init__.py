"""Items to a matrix: text, numbers, embeddings and word senses."""

from labelplan._features.duplicates import text_groups
from labelplan._features.registry import build_features, choose_features

__all__ = ["build_features", "choose_features", "text_groups"]
