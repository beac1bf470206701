"""labelplan against a plain LinearSVC loop. Needs the `embeddings` extra, and about six minutes."""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from common import DATA, print_table
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from labelplan._annotators import Simulation
from labelplan._core.prices import Prices
from labelplan._features import build_features
from labelplan._learners import Svm, TrainingSchedule
from labelplan._readers import read
from labelplan._replay.budgets import Grid
from labelplan._replay.experiment import prepare
from labelplan._replay.settings import Settings
from labelplan._replay.trial import draw_trial

STUDY = ("single", "adjudicate", "discard")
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
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def compare_training(name, features, step, trials):
    """Both on one core, on the same matrices and training sets, predictions included."""
    simulation = Simulation(0.93) if name == "semcor_verbs" else None
    settings, prices = (
        Settings(strategies=STUDY, features=features, simulation=simulation),
        Prices(),
    )
    experiment = prepare(read(DATA / name), settings)
    matrices = build_features(features, experiment.pilot, [d.task.rows for d in experiment.tasks])
    ours = theirs = fits = same = total = 0
    for data, matrix in zip(experiment.tasks, matrices, strict=True):
        x, matrix64 = data.svm_inputs, matrix.astype(float)
        for index in range(trials):
            trial = draw_trial(data, settings, index, depth=2)
            full = np.array([len(trial.train) * prices.label_price])
            budgets = np.minimum(Grid(step=step).amounts(full), full)
            ledgers = [strategy.buy(trial.offer, prices) for strategy in experiment.strategies]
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


def run(*arguments):
    """The seconds and the peak gigabytes of one Python process."""
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 2**20


def time_commands():
    command, rows = ("-m", "labelplan"), []

    def add(name, *arguments):
        seconds, memory = run(*arguments)
        rows.append([name, f"{seconds:.1f}", f"{memory:.2f}"])

    run(*command, "demo")  # compiles
    add("`--help`", *command, "--help")
    with tempfile.TemporaryDirectory() as folder:
        pilot = read(DATA / "parlasent_en")
        small = pilot.labels.merge(
            pilot.items[["item", "text", "gold"]].sample(500, random_state=0)
        )
        small.to_csv(Path(folder) / "pilot.csv", index=False)
        add("`plan` on 500 items", *command, "plan", Path(folder) / "pilot.csv", "--budget", 200)
    add("`replay` on a tenth of `sitent`", *command, "replay", DATA / "sitent", "--max-items", 3850)
    add("`replay` on `sitent`", *command, "replay", DATA / "sitent")
    study = f"--simulate 0.93 --features tfidf --step 1 --strategies {','.join(STUDY)}".split()
    add("the study on `semcor_verbs`", *command, "replay", DATA / "semcor_verbs", *study)
    if "--quick" not in sys.argv:
        seconds, _ = run(Path(__file__).with_name("plain_study.py"))
        rows.append(["the same as a scikit-learn script", f"{seconds:.1f}", "-"])
    return rows


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # scikit-learn remarks on every tiny training set
    # First, because a child's peak memory starts from its parent's.
    print_table(["Command, on all cores", "Seconds", "Peak GB"], time_commands())
    with threadpool_limits(1):
        print_table(
            [
                "Training, on one core",
                "Fits",
                "LinearSVC, s",
                "labelplan, s",
                "Faster",
                "Same predictions",
            ],
            (compare_training(*case) for case in TRAINING),
        )
