"""Dealing a round: which items go to whom."""
