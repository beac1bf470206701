"""A name for everything that an experiment's trials depend on, to cache them by."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import joblib

from labelplan._replay.experiment import Experiment

_PACKAGE = Path(__file__).parents[1]


def fingerprint(experiment: Experiment) -> str | None:
    """None where the user's own code takes part, as that may change between runs."""
    settings, learner = experiment.settings, experiment.learner.cache_key
    parts = [settings.pick, settings.metric, settings.kind]
    is_built_in = all(type(part).__module__.startswith("labelplan.") for part in parts)
    if learner is None or not is_built_in or not all(s.is_built_in for s in experiment.strategies):
        return None
    keys = [strategy.key for strategy in experiment.strategies]
    plain = replace(settings, strategies=None, finite_pool=False, learner="", learner_params={})
    key: str = joblib.hash(
        (code_digest(), learner, keys, parts, plain, experiment.features, experiment.tasks)
    )
    return key


@cache
def code_digest() -> str:
    """The version number would not do, since it stays the same between releases."""
    key: str = joblib.hash([path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py"))])
    return key
