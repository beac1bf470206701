"""Simulated annotators, who label a pilot's items from its gold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from labelplan._annotators.errors import ErrorModel, even_errors
from labelplan._annotators.model import fit_annotators
from labelplan._core.arrays import NO_LABEL, Floats, Ints
from labelplan._core.errors import InputError
from labelplan._core.pilot import Pilot
from labelplan._core.task import Task


@dataclass(frozen=True)
class Simulation:
    """How simulated annotators err. The kinds of error can be combined."""

    accuracy: float | None = None  # with `like`, None keeps that pilot's own
    like: Sequence[Task] = ()  # real annotators, whose confusions are copied
    shared: float | None = None  # the chance that a second label repeats the first
    hard: float = 0.0  # the share of items, nearest a class boundary, that are guessed
    bias: float = 0.0  # on those, the chance of giving the favoured class without a thought
    opposed: bool = False  # whether every second annotator favours the other class

    def describe(self) -> str:
        parts = ["confuse classes as the given pilot's annotators do"] if self.like else []
        if self.accuracy is not None:
            errors = "" if self.like else ", and otherwise pick a wrong class at random"
            parts.append(f"are right {self.accuracy:.0%} of the time{errors}")
        if self.shared:
            parts.append(f"repeat each other's answer {self.shared:.0%} of the time")
        elif not self.like:
            parts.append("err independently, which flatters second labels")
        if self.hard:
            parts.append(
                f"guess on the {self.hard:.0%} of items nearest a class boundary, "
                f"with a bias of {self.bias:.0%} toward the commoner class"
                + " or, for every second annotator, the rarer"
                * self.opposed
            )
        return "The annotators are simulated. They " + "; they ".join(parts) + "."

    def votes(
        self, task: Task, beliefs: Floats | None, depth: int, rng: np.random.Generator
    ) -> Ints:
        """`depth` labels for each item of a task that has gold throughout, as [item, annotator].

        `beliefs` place the items against the class boundaries, and are needed for hard cases.
        """
        votes = self._model(task).complete(np.full((task.n_items, depth), NO_LABEL), task.gold, rng)
        if beliefs is None or task.n_classes == 1:
            return votes
        # Beigman and Klebanov 2009: hard cases lie by the boundary, and get a biased coin toss.
        own = np.arange(task.n_items), task.gold
        others = beliefs.copy()
        others[own] = -1
        distance = np.abs(beliefs[own] - others.max(axis=1))
        hard = np.argsort(distance, kind="stable")[: round(self.hard * task.n_items)]
        gold, rival = task.gold[hard, None], others.argmax(axis=1)[hard, None]
        rank = np.argsort(np.argsort(-np.bincount(task.gold), kind="stable"))
        gold_is_favoured = rank[gold] < rank[rival]
        lean = self.bias * np.where(self.opposed & (np.arange(depth) % 2 == 1), -1, 1)
        takes_favoured = rng.random((len(hard), depth)) < (1 + lean) / 2
        votes[hard] = np.where(takes_favoured == gold_is_favoured, gold, rival)
        return votes

    def _model(self, task: Task) -> ErrorModel:
        shares = np.bincount(task.gold) / task.n_items
        if not self.like:
            accuracy = 1.0 if self.accuracy is None else self.accuracy
            return ErrorModel(shares, even_errors(accuracy, task.n_classes), self.shared or 0.0)
        source = next((t for t in self.like if t.name == task.name or len(self.like) == 1), None)
        if source is None or not set(task.classes) <= set(source.classes):
            raise InputError(
                "The pilot given to --simulate-like must have the same tasks and classes as this "
                f"one, but it lacks some of: {', '.join(task.classes[:10])}."
            )
        fitted, codes = fit_annotators(source), [source.classes.index(c) for c in task.classes]
        confusion = fitted.confusion[np.ix_(codes, codes)]
        shared = fitted.shared if self.shared is None else self.shared
        model = ErrorModel(shares, confusion / confusion.sum(axis=1, keepdims=True), shared)
        return model if self.accuracy is None else model.with_accuracy(self.accuracy)


def relabelled(pilot: Pilot, tasks: Sequence[Task], votes: Sequence[Ints]) -> Pilot:
    """The pilot with each task's `votes[item, annotator]` in place of its own labels."""
    ids = pilot.items["item"].to_numpy(object)
    depth = votes[0].shape[1]
    rows = np.concatenate([task.rows for task in tasks])
    answers = [
        np.array(t.classes, object)[own].ravel() for t, own in zip(tasks, votes, strict=True)
    ]
    labels = pd.DataFrame(
        {
            "item": np.repeat(ids[rows], depth),
            "annotator": np.tile([f"simulated-{turn + 1}" for turn in range(depth)], len(rows)),
            "label": np.concatenate(answers),
        }
    )
    return replace(pilot, labels=labels)
