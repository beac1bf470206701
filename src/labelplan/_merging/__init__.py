"""One training label for each item, from its votes and gold."""

from labelplan._merging.merge import Merged, MergeRequest, merge_labels

__all__ = ["MergeRequest", "Merged", "merge_labels"]
