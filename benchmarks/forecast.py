"""Back-test the forecast, leaving one family of corpora out of each fit of its priors.

Needs the `embeddings` extra. The replays take about 25 minutes of one core and are kept in
out/backtest; delete that folder after changing how trials, strategies or learners work.
"""

import pickle
from pathlib import Path

import pandas as pd
from backtest.cases import build_cases
from backtest.corpora import uses
from backtest.fitting import Fitter, value_of, with_values
from backtest.forecasting import Forecaster
from backtest.judging import judge
from backtest.tables import report
from backtest.worked import show_worked
from common import print_table
from joblib import Parallel, delayed

from labelplan._forecast.priors import PRIORS

CACHE = Path(__file__).resolve().parents[1] / "out" / "backtest"


def cases_of(use):
    path = CACHE / f"{use.key}.pickle"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(build_cases(use)))
    return pickle.loads(path.read_bytes())


def main():
    missing = [use for use in uses() if not (CACHE / f"{use.key}.pickle").exists()]
    Parallel(n_jobs=-1)(map(delayed(cases_of), missing))
    forecasters = [Forecaster(use, case) for use in uses() for case in cases_of(use)]
    fitter, families = Fitter(forecasters), {use.corpus.family for use in uses()}
    without = {family: with_values(PRIORS, fitter.fit(family)) for family in families}
    results = pd.DataFrame(
        [row for own in forecasters for row in judge(own, without[own.use.corpus.family])]
    )
    results.to_csv(CACHE / "forecasts.csv", index=False)
    show_worked(forecasters[0])
    report(results)
    print_table(
        ["Prior", "Fitted to every family", "In priors.py"],
        [[name, f"{value:.3f}", value_of(PRIORS, name)] for name, value in fitter.fit().items()],
    )


if __name__ == "__main__":
    main()
