"""Back-test the forecast on ratings and on multi-label tasks, as forecast.py does on classes.

The priors are the product's, and none was fitted to these kinds. The replays take a few minutes
and are kept in out/kinds; delete that folder after changing how trials or learners work.
"""

import pickle
import sys
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from backtest import cases, tables
from backtest.corpora import STUDY, Corpus, Use, subset
from backtest.forecasting import Forecaster
from backtest.judging import judge
from common import DATA

from labelplan._forecast.priors import PRIORS
from labelplan._jobs.assembly import job_of
from labelplan._kinds import kind_of
from labelplan._replay.experiment import prepare

CACHE = Path(__file__).resolve().parents[1] / "out" / "kinds"
PILOT_ITEMS, PILOTS = 250, 16  # the smallest corpora then allow four times a pilot
MAX_ITEMS = 2600  # enough for eight times
PARLASENT = ("Negative", "M_Negative", "N_Neutral", "P_Neutral", "M_Positive", "Positive")
CORPORA = {
    "popquorn_offensiveness": ({"kind": "ordinal"}, "average-3"),
    "movie_ratings": ({"kind": "ordinal"}, "average-3"),
    "parlasent_en_6class": ({"kind": "ordinal", "order": PARLASENT}, "average-2"),
    "brighter_romanian": ({"kind": "multi-label"}, "vote-3"),
    "told_br": ({"kind": "multi-label"}, "vote-3"),
}


class Replay(cases._Replay):
    """Pilots and test items alike have their labels merged as their kind says."""

    def _trial(self, index):
        self.seen = self.data.credit
        return super()._trial(index)


def build_cases(name, options):
    job = job_of(
        DATA / name,
        {"features": "tfidf", **options, "adjudicator_accuracy": 1, "max_items": MAX_ITEMS},
    )
    whole = prepare(job.pilot, job.settings)
    (data,), rng = whole.tasks, np.random.default_rng(zlib.crc32(name.encode()))
    replay = Replay(whole, whole.pilot, data, PILOT_ITEMS)
    for seed in range(PILOTS):
        inside = rng.permutation(np.flatnonzero(data.n_labels))[:PILOT_ITEMS]
        evidence = cases._evidence(
            subset(whole.pilot, data.task.rows[inside]), whole.settings, seed
        )
        yield cases.Case(PILOT_ITEMS, evidence, replay.scores_outside(inside))


def judged(name):
    options, repeated = CORPORA[name]
    strategies, path = (*STUDY, repeated), CACHE / f"{name}.pickle"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps([*build_cases(name, {**options, "strategies": strategies})]))
    use = Use(Corpus(name, name, strategies=strategies), kind_of(options).default_metric, ())
    forecasters = [Forecaster(use, case) for case in pickle.loads(path.read_bytes())]
    rows = pd.DataFrame([row for own in forecasters for row in judge(own, PRIORS)])
    return rows.assign(kind=options["kind"], pilot=name + rows["pilot"].astype(str))


def main(names):
    results = pd.concat(map(judged, names))
    groups = [*results.groupby("kind", sort=False), *results.groupby("corpus", sort=False)]
    tables.show("Kind or corpus", groups, tables.POINTS)


if __name__ == "__main__":
    main(sys.argv[1:] or CORPORA)
