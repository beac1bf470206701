"""From what was measured to the score of any training set."""
