"""A name for everything that an experiment's trials depend on, to cache them by."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import joblib

from labelplan._replay.experiment import Experiment
from labelplan._strategies import OnSources

_PACKAGE = Path(__file__).parents[1]


def fingerprint(experiment: Experiment) -> str | None:
    """None where the user's own code takes part, as that may change between runs."""
    settings, learner = experiment.settings, experiment.learner.cache_key
    parts = [*experiment.strategies, settings.pick, settings.metric, settings.kind]
    parts += [own.strategy for own in experiment.strategies if isinstance(own, OnSources)]
    if learner is None or not all(type(p).__module__.startswith("labelplan.") for p in parts):
        return None
    plain = replace(settings, strategies=None, finite_pool=False, learner="", learner_params={})
    key: str = joblib.hash(
        (code_digest(), learner, parts, plain, experiment.features, experiment.tasks)
    )
    return key


@cache
def code_digest() -> str:
    """The version number would not do, since it stays the same between releases."""
    key: str = joblib.hash([path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py"))])
    return key
