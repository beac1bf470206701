"""Back-test of `--learner finetune` and `--anchor`, against the fine-tunes of finetuning.py.

A pilot is 500 items with two labels each and gold, none of them among its split's test items. It is
forecast, from scratch, to the price of 1,600 labels. The truth is each strategy's mean over the
splits that finetuning.py has finished for the corpus.

Each finished plan adds rows to the results, and a rerun makes only the missing plans. Fine-tunes
are in labelplan's cache, so after a change to the forecast, delete the results and run again.
`--table` prints the rows that exist, and needs neither PyTorch nor the corpora.
"""

import argparse
import time
from itertools import product
from pathlib import Path
from unittest import mock

import finetuning as truth
import numpy as np
import pandas as pd
from common import DATA, points, print_table

import labelplan

RESULTS = truth.RESULTS.with_name("models.csv")
PILOT_ITEMS = 500
PRICE_UNIT = 10_000  # of finetuning.py's prices, to the dollar
QUESTION = {
    "budget": truth.BUDGET / PRICE_UNIT,
    "label_price": truth.LABEL_PRICE / PRICE_UNIT,
    "adjudication_price": truth.ADJUDICATION_PRICE / PRICE_UNIT,
    "adjudicator_accuracy": 1,  # as in the replay that gives the truth
    "strategies": truth.STRATEGIES,
    "from_scratch": True,
    "jobs": 1,
}
FINETUNE = {"learner": "finetune", "learner_params": {"max_tokens": truth.RECIPE.max_tokens}}
METHODS = {
    "finetune": "`--learner finetune`",
    "default": "the default learner",
    "anchors": "two anchors",
    "frozen": "`--features frozen`",
    "frozen and anchors": "two anchors, `--features frozen`",
}
KEY = ["corpus", "pilot", "method"]


def pilot_of(corpus: truth.Corpus, split: int) -> pd.DataFrame:
    """The last items on offer, of which the split's own fine-tunes bought the fewest."""
    trial = truth.draw_trial(corpus, split)
    rows = trial.offered[-PILOT_ITEMS:]
    classes = {"a": trial.first, "b": trial.second, "gold": corpus.gold[trial.offered]}
    return pd.DataFrame(
        {"item": rows, "text": [corpus.texts[row] for row in rows]}
        | {name: [f"class {code}" for code in own[-PILOT_ITEMS:]] for name, own in classes.items()}
    )


def plan(pilot: pd.DataFrame, **options) -> labelplan.Plan:
    words = {} if "learner" in options else {"features": "tfidf"}
    return labelplan.plan(pilot, annotators=["a", "b"], **QUESTION | words | options)


def counted_plan(pilot: pd.DataFrame, **options) -> tuple[labelplan.Plan, int, float]:
    """A plan with `finetune`, the fine-tunes that it ran, and its CPU seconds."""
    start = time.process_time()
    from labelplan._encoder import network

    with mock.patch.object(network, "finetune", wraps=network.finetune) as spy:
        found = plan(pilot, **FINETUNE, **options)
    return found, spy.call_count, time.process_time() - start


def forecast_rows(found: labelplan.Plan) -> list[dict]:
    return [
        {"strategy": name, "recommended": name == found.recommended}
        | {key: round(getattr(own, key), 4) for key in ("score", "low", "high")}
        for name, own in found.strategies.items()
    ]


def append(path: Path, rows: list[dict]) -> None:
    table = pd.DataFrame(rows)
    table.to_csv(path, mode="a", header=not path.exists(), index=False)
    print(table.to_string(index=False), flush=True)


def costs_path(results: Path) -> Path:
    return results.with_stem(f"{results.stem}_costs")


def run(data: Path, results: Path, corpora: list[str], pilots: int) -> None:
    done = set()
    if results.exists():
        done = set(pd.read_csv(results)[KEY].itertuples(index=False, name=None))
    for split, name in product(range(pilots), corpora):
        missing = [method for method in METHODS if (name, split, method) not in done]
        if not missing:
            continue
        pilot, key = pilot_of(truth.load(data / name), split), {"corpus": name, "pilot": split}
        tuned, trained, seconds = counted_plan(pilot)
        if trained == tuned.stand_in.finetunes:  # none came from the cache
            _, again, later = counted_plan(pilot, label_price=0.2, adjudication_price=0.9)
            cost = {"finetunes": trained, "seconds": round(seconds, 1)}
            second = {"second_finetunes": again, "second_seconds": round(later, 1)}
            append(costs_path(results), [key | cost | second])
        # The scores that a user would get by cross-validating their own model on the pilot.
        clean = [own for own in tuned.stand_in.scores if not own.noisy_labels]
        anchors = {"anchor": {own.items: own.measured.value for own in clean}}
        frozen = {"features": "frozen"}
        options = {"anchors": anchors, "frozen": frozen, "frozen and anchors": frozen | anchors}
        for method in missing:
            found = tuned if method == "finetune" else plan(pilot, **options.get(method, {}))
            append(results, [key | {"method": method} | row for row in forecast_rows(found)])


def real_fits(path: Path) -> pd.DataFrame:
    fits = truth.finished(pd.read_csv(path))
    return fits[fits["learner"] == "fine-tuned"]


def accuracy_table(forecasts: pd.DataFrame, real: pd.DataFrame) -> list[list[str]]:
    rows = forecasts.merge(real.groupby(["corpus", "strategy"], as_index=False)["accuracy"].mean())
    rows["regret"] = rows.groupby(KEY)["accuracy"].transform("max") - rows["accuracy"]
    table = []
    for method, title in METHODS.items():
        own = rows[rows["method"] == method]
        covered = own["accuracy"].between(own["low"], own["high"])
        table.append(
            [
                title,
                own["recommended"].sum(),
                points(np.abs(own["score"] - own["accuracy"]).mean()),
                f"{100 * own['regret'][own['recommended']].mean():.2f}",
                f"{covered.sum()} of {len(own)}",
            ]
        )
    return table


def cost_table(costs: pd.DataFrame, real: pd.DataFrame) -> list[list[str]]:
    one_fit = real[real["strategy"] == "single"].groupby("corpus")["seconds"].mean()
    return [
        [
            f"`{own.corpus}`",
            f"{own.seconds:.0f}",
            f"{own.seconds / one_fit.get(own.corpus, np.nan):.1f}",
            f"{own.second_seconds:.0f}",
            own.second_finetunes,
        ]
        for own in costs.itertuples()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", action="store_true", help="print the results and plan nothing")
    parser.add_argument("--results", type=Path, default=RESULTS, help="the CSV file of forecasts")
    parser.add_argument("--truth", type=Path, default=truth.RESULTS, help="finetuning.py's CSV")
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of corpora")
    parser.add_argument("--corpora", nargs="+", choices=truth.CORPORA, default=truth.CORPORA)
    parser.add_argument("--pilots", type=int, default=truth.SPLITS, help="for each corpus")
    options = parser.parse_args()
    if not options.table:
        run(options.data, options.results, options.corpora, options.pilots)
    elif not options.results.exists():
        parser.error(f"{options.results} does not exist. Run without --table to make it.")
    real = real_fits(options.truth)
    print(f"Splits in the truth: {real.groupby('corpus')['split'].nunique().to_dict()}\n")
    header = ["Plan with", "Pilots", "Error, points", "Regret, points", "In the 90% range"]
    print_table(header, accuracy_table(pd.read_csv(options.results), real))
    if costs_path(options.results).exists():
        header = ["Pilot of", "CPU seconds", "In fine-tunes on 1,600 items", "Second plan, seconds"]
        costs = pd.read_csv(costs_path(options.results))
        print_table([*header, "Its fine-tunes"], cost_table(costs, real))


if __name__ == "__main__":
    main()
