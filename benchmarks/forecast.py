"""Back-test the forecast, leaving one family of corpora out of each fit.

Needs the `embeddings` extra. The replays take about half an hour on two cores and are kept in
out/backtest; delete that folder after changing how trials, strategies or learners work.
"""

import pickle
from dataclasses import asdict
from pathlib import Path

import pandas as pd
from backtest.cases import build_cases
from backtest.corpora import CORPORA
from backtest.fitting import Fitter
from backtest.judging import judge
from common import print_table
from joblib import Parallel, delayed

from labelplan._forecast.priors import PRIORS

CACHE = Path(__file__).resolve().parents[1] / "out" / "backtest"
POINTS = ("regret", "error", "width", "gap width")
OURS = {
    "regret": "Regret",
    "single regret": "Always single",
    "error": "Score error",
    "covered": "Scores covered",
    "width": "Width",
    "gap covered": "Gaps covered",
    "gap width": "Gap width",
    "clear and right": "Clear and right",
    "clear when over 2": "Clear, of leads over 2",
}


def cases_of(corpus):
    path = CACHE / f"{corpus.key}.pickle"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(build_cases(corpus)))
    return pickle.loads(path.read_bytes())


def held_out(fitter, family):
    priors = fitter.fit(without=family)
    rows = [row for case in fitter.cases if case.family == family for row in judge(case, priors)]
    return priors, rows


def cell(rows, column):
    mean = rows[column].mean()
    if pd.isna(mean):
        return "-"
    if column.endswith(POINTS):
        return f"{100 * mean:.{2 if column.endswith('regret') else 1}f}"
    return f"{mean:.0%}"


def show(title, groups):
    rows = [[name, len(own), *(cell(own, column) for column in OURS)] for name, own in groups]
    print_table([title, "Forecasts", *OURS.values()], rows)


def report(results):
    whole = results.query("condition == 'whole' and among == 'study'")
    main = whole.query("size == 500 and multiple == 4")
    rules = {
        "labelplan": "",
        "always single": "single ",
        "the winner inside the pilot": "inside ",
        "a power law for each strategy": "power ",
    }
    print_table(
        ["Rule", "Regret", "Score error"],
        [
            [
                name,
                cell(main, f"{own}regret"),
                cell(main, f"{own}error") if own != "single " else "-",
            ]
            for name, own in rules.items()
        ],
    )
    at_main = results.query("size == 500 and multiple == 4")
    show(
        "500 items, 4 times",
        [
            ("all", main),
            ("pilot's labels count", main.query("not from_scratch")),
            ("from scratch", main.query("from_scratch")),
            *((f"an item costs {p} labels", own) for p, own in main.groupby("item_price")),
            ("with selective and votes", at_main.query("condition == 'whole' and among == 'all'")),
            *at_main.query("condition != 'whole' and among == 'study'").groupby(
                "condition", sort=False
            ),
        ],
    )
    show(
        "Pilot, budget",
        [(f"{n:,}, {m} times", own) for (n, m), own in whole.groupby(["size", "multiple"])],
    )
    show("Corpus, all sizes", whole.groupby("corpus"))


def main():
    with Parallel(n_jobs=-1) as parallel:
        cases = [case for own in parallel(map(delayed(cases_of), CORPORA)) for case in own]
        fitter, families = Fitter(cases), sorted({case.family for case in cases})
        (overall, _), *folds = parallel(delayed(held_out)(fitter, f) for f in [None, *families])
    results = pd.DataFrame([row for _, rows in folds for row in rows])
    results.to_csv(CACHE / "forecasts.csv", index=False)
    report(results)
    print_table(
        ["Prior", "Fitted to every family", "In calibration.py"],
        [[name, f"{value:.3f}", getattr(PRIORS, name)] for name, value in asdict(overall).items()],
    )


if __name__ == "__main__":
    main()
