"""labelplan against a plain LinearSVC loop, and against another checkout of itself.

Every command starts with an empty cache. Training needs the `embeddings` extra.
"""

import argparse
import compileall
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import DATA, measured_run, print_table
from model_corpora import load, models_of
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from labelplan._annotators import Simulation
from labelplan._core.price_list import price_list
from labelplan._core.prices import Prices
from labelplan._features import build_features
from labelplan._learners import Svm, TrainingSchedule
from labelplan._readers import read
from labelplan._replay.experiment import prepare
from labelplan._replay.settings import Settings
from labelplan._replay.study import Grid
from labelplan._replay.trial import draw_trial

WORDS = "--features", "tfidf"  # whether or not the embeddings extra is installed
STUDY = ("single", "adjudicate", "discard")
PARTS = ("commands", "against", "sitent", "training")
REPEATS = 5
TRAINING = [  # corpus, features, step, trials
    ("semcor_verbs", "tfidf", 1, 2),
    ("parlasent_en", "tfidf", None, 10),
    ("sitent", "tfidf", None, 1),
    ("parlasent_en", "embeddings", None, 3),
]


def plain_loop(x, schedules, test):
    x_test, predictions = x[test], []
    for schedule in schedules:
        for stop in schedule.stops:
            kept = schedule.labels[:stop] >= 0
            rows, labels = schedule.rows[:stop][kept], schedule.labels[:stop][kept]
            if len(set(labels)) > 1:
                predictions.append(LinearSVC().fit(x[rows], labels).predict(x_test))
            else:
                predictions.append(np.full(len(test), labels.max(initial=-1)))
    return np.array(predictions)


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def compare_training(name, features, step, trials):
    """Both on one core, on the same matrices and training sets, predictions included."""
    simulation = Simulation(0.93) if name == "semcor_verbs" else None
    settings = Settings(strategies=STUDY, features=features, simulation=simulation)
    prices = price_list(Prices())
    experiment = prepare(read(DATA / name), settings)
    matrices = build_features(features, experiment.pilot, [d.task.rows for d in experiment.tasks])
    ours = theirs = fits = same = total = 0
    for data, matrix in zip(experiment.tasks, matrices, strict=True):
        x, matrix64 = data.svm_inputs, matrix.astype(float)
        for index in range(trials):
            trial = draw_trial(data, settings, index, depth=2)
            full = np.array([len(trial.train) * Prices().label_price])
            budgets = np.minimum(Grid(step=step).amounts(full), full)
            ledgers = [trial.buy(strategy, prices) for strategy in experiment.strategies]
            schedules = [
                TrainingSchedule(
                    trial.train[own.item], own.label, own.steps_within(prices, budgets)
                )
                for own in ledgers
            ]
            if not fits:
                Svm().predict(x, schedules, trial.test)  # compiles
            found, seconds = timed(Svm().predict, x, schedules, trial.test)
            expected, plain_seconds = timed(plain_loop, matrix64, schedules, trial.test)
            ours, theirs, fits = ours + seconds, theirs + plain_seconds, fits + len(expected)
            same += np.sum(found.classes.reshape(expected.shape) == expected)
            total += expected.size
    cells = (
        f"{fits:,}",
        f"{theirs:.1f}",
        f"{ours:.2f}",
        f"{theirs / ours:.0f}x",
        f"{same / total:.2%}",
    )
    return f"`{name}`, {features}", *cells


def first_plan(folder):
    items, labels = (pd.read_csv(DATA / "parlasent_en" / f) for f in ("items.csv", "labels.csv"))
    small = labels.merge(items[["item", "text", "gold"]].sample(500, random_state=0))
    small.to_csv(Path(folder) / "pilot.csv", index=False)
    return "-m", "labelplan", "plan", Path(folder) / "pilot.csv", "--budget", 200, *WORDS


def time_against(against):
    """A first plan from each checkout in turn, as a mean over the repeats."""
    sources = {
        "`plan` on 500 items": None,
        "from the other checkout": str(against.resolve() / "src"),
    }
    with tempfile.TemporaryDirectory() as folder:
        command = first_plan(folder)
        runs = [
            [measured_run(*command, source=own)[:3] for own in sources.values()]
            for _ in range(REPEATS + 1)
        ]
    ours, theirs = means = np.mean(runs[1:], axis=0)  # the first compiles
    for name, own in zip(
        [*sources, "the other's, as a multiple"], [*means, theirs / ours], strict=True
    ):
        yield name, *(f"{value:.2f}" for value in own)


def time_commands(quick):
    command, rows = ("-m", "labelplan"), []

    def add(name, *arguments):
        run = measured_run(*arguments)
        rows.append([name, f"{run.wall:.1f}", f"{run.cpu:.1f}", f"{run.peak_gb:.2f}"])
        return run

    measured_run(*command, "demo")  # compiles
    add("`--help`", *command, "--help")
    with tempfile.TemporaryDirectory() as folder:
        add("`plan` on 500 items", *first_plan(folder))
        table, path = load("media_bias", every_source=True), Path(folder) / "sources.csv"
        table[table["item"].isin(table["item"].unique()[:300])].to_csv(path, index=False)
        asking = *command, "plan", path, "--budget", 200, "--pool", 5000, *WORDS
        add("`plan` on 300 items of `media_bias`, with a pool", *asking)
        prices = ["--source=crowd=0.04", "--source=expert=0.5"]
        prices += [f"--llm={model}=0.001" for model in models_of(table)]
        add("the same with its five sources", *asking, *prices)
    add(
        "`replay` on a tenth of `sitent`",
        *command,
        "replay",
        DATA / "sitent",
        "--max-items",
        3850,
        *WORDS,
    )
    study = f"--simulate 0.93 --features tfidf --step 1 --strategies {','.join(STUDY)}".split()
    ours = add("the study on `semcor_verbs`", *command, "replay", DATA / "semcor_verbs", *study)
    if not quick:
        script = add(
            "the same as a scikit-learn script", Path(__file__).with_name("plain_study.py")
        )
        rows.append(["the script's time, as a multiple", f"{script.wall / ours.wall:.1f}", "", ""])
    return rows


def time_sitent(against, trials):
    """A default replay, and the same from another checkout if one is given."""
    command = ["-m", "labelplan", "replay", DATA / "sitent", *(["--trials", trials] * bool(trials))]
    command += WORDS
    sources = {"`replay` on `sitent`": None}
    if against:
        sources["the same from the other checkout"] = str(against.resolve() / "src")
    runs = []
    for name, source in sources.items():
        measured_run(*command[:4], "--max-items", 100, "--trials", 1, source=source)  # compiles
        runs.append(run := measured_run(*command, source=source))
        yield name, f"{run.wall:.1f}", f"{run.cpu:.1f}", f"{run.peak_gb:.2f}"
    if against:
        ours, theirs = runs
        shares = f"{ours.wall / theirs.wall:.2f}", f"{ours.cpu / theirs.cpu:.2f}"
        yield "this one's time, as a share", *shares, ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default, all")
    parser.add_argument("--quick", action="store_true", help="leave out the scikit-learn script")
    parser.add_argument("--against", type=Path, help="another checkout, to plan and replay with")
    parser.add_argument("--trials", type=int, help="of that replay, in place of the default")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    parts, header = (
        arguments.parts or PARTS,
        ["Command, on all cores", "Seconds", "CPU, s", "Peak GB"],
    )
    warnings.simplefilter("ignore")  # scikit-learn remarks on every tiny training set
    for checkout in filter(None, [Path(__file__).resolve().parents[1], arguments.against]):
        compileall.compile_dir(checkout / "src", quiet=1)  # as installing does
    # First, because a child's peak memory starts from its parent's.
    if "commands" in parts:
        print_table(header, time_commands(arguments.quick))
    if "against" in parts and arguments.against:
        print_table(header, time_against(arguments.against))
    if "sitent" in parts:
        print_table(header, time_sitent(arguments.against, arguments.trials))
    if "training" in parts:
        header = ["Training, on one core", "Fits", "LinearSVC, s", "labelplan, s", "Faster"]
        with threadpool_limits(1):
            print_table([*header, "Same predictions"], (compare_training(*c) for c in TRAINING))


if __name__ == "__main__":
    main()
