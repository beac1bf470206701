"""A kind: what a label is, how far apart two are, and what several come to."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from labelplan._core.arrays import Bools, Floats, Ints, Matrix
from labelplan._kinds.parts import Parts, Questions, Tokens


class Kind:
    """A subclass sets `name` and overrides what it needs. By default, answers are plain classes.

    Whatever the kind, a task's distinct `answers` are numbered, and a label is such a number.
    """

    name: str  # as in --kind and in results
    default_metric = "accuracy"
    merging = "majority vote"  # completes "Labels were merged by ..."

    # Whether nearly every answer is a new one. Then no array has a column for each, and no answer
    # can be simulated.
    is_open = False

    def numbered(self, answers: Sequence[str]) -> Sequence[str]:
        """The answers as one trial or one model numbers them. An open kind adds to that list."""
        return tuple(answers)

    def credit(self, labels: Ints, n_answers: int) -> Matrix:
        """As [item, answer], 1 for each item's label."""
        return (labels[:, None] == np.arange(n_answers)).astype(np.float32)

    def encode(self, label: str) -> str:
        """The answer in its one spelling. An `InputError` refuses it."""
        return label

    def written(self, value: Any) -> str:
        """A label that a program holds, such as a number or a list, as text to `encode`."""
        return json.dumps([*value]) if isinstance(value, list | tuple | np.ndarray) else str(value)

    def as_value(self, answer: str) -> Any:
        """The reverse, for a file that can hold more than text."""
        return answer

    def check(self, answers: Sequence[str]) -> None:
        """Refuse a task whose answers do not fit together."""

    def among(self, label: str, answers: Sequence[str]) -> str | None:
        """A model's label that is none of people's `answers`, if it can stand beside them."""
        return None

    def classes_of(self, answers: Sequence[str]) -> tuple[str, ...]:
        """What an annotator chooses from, in the order to show."""
        return tuple(sorted({name for answer in answers for name in self.named_in(answer)}))

    def named_in(self, answer: str) -> Sequence[str]:
        """The classes that an answer gives."""
        return (answer,)

    def renamed(self, answer: str, name_for: Callable[[str], str]) -> str:
        """The answer with each of those classes under a new name."""
        return name_for(answer)

    def distances(self, answers: Sequence[str], counts: Floats) -> Floats:
        """Krippendorff's squared difference, as [answer, answer], for labels with these counts."""
        return 1 - np.eye(len(answers))

    def near_misses(self, answers: Sequence[str]) -> Bools | None:
        """The pairs that raise no dispute, as [answer, answer], or None if only equals do not."""
        return None

    def questions(self, answers: Sequence[str]) -> Bools | None:
        """Each answer as yes or no to a few questions, as [answer, question], if it has parts.

        Labels are then merged, annotators judged and the learner trained a question at a time.
        """
        return None

    def parts(self, answers: Sequence[str], tokens: Tokens | None = None) -> Parts | None:
        """The small decisions that the answers are made of. By default they are the `questions`.

        `tokens` are those of the task's items, where they are at hand.
        """
        questions = self.questions(answers)
        return None if questions is None else Questions(questions)

    def decode(self, answers: Sequence[str], yes: Bools) -> Ints:
        """For each row of `yes[row, question]`, the answer that differs on the fewest questions."""
        questions = self.questions(answers)
        assert questions is not None
        # Rows repeat, so each distinct one is looked up once, by a random checksum.
        weights = np.random.default_rng(0).integers(2**62, size=yes.shape[1])
        _, first, place = np.unique(yes @ weights, return_index=True, return_inverse=True)
        signs = np.where(yes[first], 1, -1).astype(np.float32)
        nearest: Ints = (signs @ questions.T).argmax(axis=1)[place]
        return nearest

    def merge(self, answers: Sequence[str], item: Ints, label: Ints) -> Ints | None:
        """For each label, what its item's labels come to if this one settles their ties.

        None leaves it to the commonest answer.
        """
        questions = self.questions(answers)
        return None if questions is None else self.decode(answers, majority(questions, item, label))

    def average(self, answers: Sequence[str], item: Ints, label: Ints) -> Ints | None:
        """The same for the mean of an item's labels, or None if answers have no mean."""
        return None

    def union(self, answers: Sequence[str], item: Ints, label: Ints) -> Ints | None:
        """The same for all that an item's labels mark, or None if answers cannot be joined."""
        return None

    def unseen_merges(self, answers: Sequence[str], item: Ints, label: Ints) -> Sequence[str]:
        """Answers that labels merge to although nobody gave them. They are numbered too."""
        return ()


def majority(questions: Bools, item: Ints, label: Ints) -> Bools:
    """As [label, question], what most labels of its item say, or in a tie what it says itself."""
    own, place = questions[label], np.unique(item, return_inverse=True)[1]
    leads = np.zeros(own.shape, np.int32)
    for question, said in enumerate(own.T):
        leads[:, question] = np.bincount(place, np.where(said, 1, -1))[place]
    return np.where(leads == 0, own, leads > 0)


@dataclass(frozen=True)
class Classes(Kind):
    name = "classes"
    is_stated: bool = True  # if not, labels that look like ratings get a warning


UNSTATED = Classes(is_stated=False)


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
