"""One round of each pick, replayed in the pilot: how it ranks items that the model has not seen.

Only the ranking is kept, so that a forecast can ask what lies at the top of it for a pool of any
size. Buying along it would understate a pick, which in a pilot soon has little left to choose from.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from labelplan._core.arrays import Floats
from labelplan._core.cache import remembered
from labelplan._core.sampling import picked_items
from labelplan._learners import Svm
from labelplan._metrics.f1 import MacroF1
from labelplan._picks import Pick, Random, picks_for, ranked_by
from labelplan._replay.experiment import Experiment, TaskData
from labelplan._replay.fingerprint import fingerprint
from labelplan._replay.jobs import run_trials
from labelplan._replay.rare_class import key_class
from labelplan._replay.settings import Settings, Workers
from labelplan._replay.streams import Stream, task_rng
from labelplan._replay.trial import draw_trial
from labelplan._state import Answers, State
from labelplan._state.svm_model import SvmModel

TRIALS = 10
# The top of a ranking is read this much more widely than it is bought, since a pilot has few items
# there, and the model that made it will change.
BLUR = 0.08


@dataclass(frozen=True, eq=False)
class PickEvidence:
    """Arrays have an entry for each item that a trial tested on."""

    places: Mapping[str, Floats]  # by pick, from 0 for the most wanted to 1
    wrong: Floats  # how far the model's class was wrong
    positive: Floats  # how far the item is of the key class, if there is one
    smaller_share: float  # as `_smaller_share` gives it, a mean over tasks
    picked_share: float  # of the pilot's items
    weighs_classes: bool
    leak: float = 0.0  # of the score, which picked_pilot.py estimates

    def among_top(self, pick: str, share: float, values: Floats) -> float:
        """The mean of `values` over the top `share` of the pick's ranking."""
        weights = np.exp(-self.places[pick] / (share / 2 + BLUR))
        return float(np.average(values, weights=weights))


def measure_picks(experiment: Experiment, workers: Workers) -> PickEvidence:
    key, run = fingerprint(experiment), partial(_measure, experiment, workers)
    return remembered(f"pick evidence {key}", PickEvidence, run) if key else run()


def compared_picks(settings: Settings) -> list[Pick]:
    """Those that suit the metric, and the user's own."""
    picks = [*picks_for(settings.metric.positive), settings.pick]
    return list({pick.name.casefold(): pick for pick in picks}.values())


def picked_share(experiment: Experiment) -> float:
    """The share of the pilot's items that were picked, and are not of the random sample too."""
    picked = picked_items(experiment.pilot)
    each = [picked[data.task.rows] & ~data.measures for data in experiment.tasks]
    return float(np.concatenate(each).mean())


class _Ranked(NamedTuple):
    places: Mapping[str, Floats]
    wrong: Floats
    positive: Floats


@dataclass(frozen=True, eq=False)
class _Ranking:
    settings: Settings
    picks: Sequence[Pick]
    key_class: str | None

    def __call__(self, data: TaskData, index: int) -> _Ranked:
        trial, classes = draw_trial(data, self.settings, index, depth=1), data.task.classes
        rng = task_rng(self.settings.seed, data.task, Stream.PICKS, index)
        rows, known = np.append(trial.train, trial.test), np.arange(len(trial.train))
        assert data.svm_inputs is not None
        model = SvmModel(data.svm_inputs, rows, [data.groups[rows]], self.settings.svm)
        answers = Answers.one_each(known, trial.merged)
        state = State(len(rows), classes, answers, model, kind=data.task.kind)
        unseen, places = np.arange(len(known), len(rows)), {}
        for pick in self.picks:
            ranked = ranked_by(pick, state, rng.permutation(unseen), rng)
            places[pick.name] = (np.argsort(ranked) + 0.5) / len(unseen)
        predicted = state.decision_function(unseen).argmax(axis=1)
        wrong = 1 - trial.credit[np.arange(len(unseen)), predicted]
        if data.likeness is not None:
            wrong = 1 - (trial.credit * data.likeness[predicted]).sum(axis=1)
        return _Ranked(places, wrong, trial.credit @ [name == self.key_class for name in classes])


def _measure(experiment: Experiment, workers: Workers) -> PickEvidence:
    settings, metric = replace(experiment.settings, trials=TRIALS), experiment.settings.metric
    key = key_class([data.labelled for data in experiment.tasks], settings)
    picks = [pick for pick in compared_picks(settings) if not isinstance(pick, Random)]
    job = _Ranking(settings, picks, key.label if key else None)
    quick = replace(experiment, settings=settings, learner=Svm())
    every = [x for own in run_trials(quick, job, replace(workers, progress=None)) for x in own]
    return PickEvidence(
        places={p.name: np.concatenate([own.places[p.name] for own in every]) for p in picks},
        wrong=np.concatenate([own.wrong for own in every]),
        positive=np.concatenate([own.positive for own in every]),
        smaller_share=float(np.mean([_smaller_share(data, settings) for data in experiment.tasks])),
        picked_share=picked_share(experiment),
        weighs_classes=metric.balanced,
    )


def _smaller_share(data: TaskData, settings: Settings) -> float:
    """The share of the rare side, where the metric rewards precision on one. Otherwise a half."""
    metric, credit = settings.metric, data.credit[data.measures]
    shares = (credit.sum(axis=0) + 0.5) / (len(credit) + 1)
    if (code := metric.positive_code(data.task.classes)) is not None:
        return min(float(shares[code]), 0.5)
    if isinstance(metric, MacroF1) and data.task.n_classes == 2:
        return float(shares.min())
    return 0.5
