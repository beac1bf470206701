"""From what is known of each question to what is known of whole answers."""

from collections.abc import Sequence

import numpy as np

from labelplan._core.arrays import NO_LABEL, Bools, Floats, Ints


def said_to(question: Bools, labels: Ints) -> Ints:
    """Each label as 0 for no or 1 for yes. `question` has a value for each answer."""
    return np.where(labels == NO_LABEL, NO_LABEL, question[labels])


def joint_margins(questions: Bools, margins: Floats) -> Floats:
    """From margins for yes as [..., question], each answer's as [..., answer].

    The two best answers are then as far apart as the most doubtful question is from 0.
    """
    joint: Floats = margins @ (questions.T.astype(np.float32) - 0.5)
    return joint


def joint_chances(questions: Bools, chances: Sequence[Floats]) -> Floats:
    """From each question's [row, no or yes] to [row, answer], as if they were independent."""
    logs = np.log(np.maximum(np.array(chances, np.float64), 1e-12))
    odds = joint_margins(questions, (logs[:, :, 1] - logs[:, :, 0]).T)
    weights = np.exp(odds - odds.max(axis=1, keepdims=True))
    joint: Floats = weights / weights.sum(axis=1, keepdims=True)
    return joint
