"""From money to a training set, and so to a score."""
