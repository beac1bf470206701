"""Any number of classes an item. An answer is a JSON list of them, and `[]` says none applies."""

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from labelplan._core.arrays import Bools, Floats, Ints
from labelplan._core.names import class_key
from labelplan._kinds.protocol import Kind, majority

NONE_APPLIES = "none"  # what a person writes or ticks to give no class
HOW_TO_WRITE = (
    "Write every class that applies, with ; between them. Where none does, write "
    f'"{NONE_APPLIES}", since an empty cell is no answer.'
)


def answer_of(classes: Iterable[str]) -> str:
    return json.dumps(sorted(set(classes)), ensure_ascii=False, separators=(",", ":"))


def classes_in(answer: str) -> list[str]:
    """Text that is not a list names one class."""
    with suppress(ValueError, RecursionError):
        if answer.startswith("["):
            return [str(name) for name in json.loads(answer)]
    return [answer] if answer else []


@dataclass(frozen=True)
class MultiLabel(Kind):
    name = "multi-label"
    default_metric = "micro-f1"
    merging = "a vote on each class"

    def encode(self, label: str) -> str:
        return answer_of(classes_in(label))

    def as_value(self, answer: str) -> list[str]:
        return classes_in(answer)

    def among(self, label: str, answers: Sequence[str]) -> str | None:
        """Any set of the classes that people gave."""
        known = {class_key(name): name for name in self.classes_of(answers)}
        keys = set(map(class_key, classes_in(label)))
        return answer_of(known[key] for key in keys) if keys <= known.keys() else None

    def classes_of(self, answers: Sequence[str]) -> tuple[str, ...]:
        return _table(tuple(answers))[0]

    def named_in(self, answer: str) -> Sequence[str]:
        return classes_in(answer)

    def renamed(self, answer: str, name_for: Callable[[str], str]) -> str:
        return answer_of(map(name_for, classes_in(answer)))

    def distances(self, answers: Sequence[str], counts: Floats) -> Floats:
        """MASI (Passonneau 2006): one less Jaccard's index times how nearly the sets are nested.

        Two empty answers are equal, and so at distance 0.
        """
        holds = self.questions(answers).astype(float)
        sizes, shared = holds.sum(axis=1), holds @ holds.T
        union = sizes[:, None] + sizes - shared
        is_nested = shared == np.minimum(sizes[:, None], sizes)
        overlap = shared / np.maximum(union, 1) * np.where(is_nested, 2 / 3, 1 / 3)
        return np.where(shared == union, 0, 1 - overlap)

    def questions(self, answers: Sequence[str]) -> Bools:
        """Whether each class applies (binary relevance)."""
        return _table(tuple(answers))[1]

    def unseen_merges(self, answers: Sequence[str], item: Ints, label: Ints) -> Sequence[str]:
        classes, holds = _table(tuple(answers))
        merged = np.unique(majority(holds, item, label)[:, : len(classes)], axis=0)
        names = np.array(classes, object)
        return sorted({answer_of(names[row]) for row in merged} - set(answers))


@lru_cache(maxsize=1024)
def _table(answers: tuple[str, ...]) -> tuple[tuple[str, ...], Bools]:
    """The classes, and whether each answer holds each. With no class, there is one idle column."""
    each = [classes_in(answer) for answer in answers]
    classes = tuple(sorted({name for own in each for name in own}))
    column = {name: at for at, name in enumerate(classes)}
    holds = np.zeros((len(answers), max(len(classes), 1)), bool)
    for row, own in enumerate(each):
        holds[row, [column[name] for name in own]] = True
    holds.flags.writeable = False
    return classes, holds
