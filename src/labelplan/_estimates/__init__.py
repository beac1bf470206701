"""Shares and scores from a probability sample: its strata, its weights and its intervals."""
