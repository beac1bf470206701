"""Trials as a flat list of seeded jobs, here or on a cluster, and their name in the cache."""

import operator
import pickle
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import joblib
import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from labelplan._core.cache import remembered
from labelplan._core.errors import InputError, check_installed
from labelplan._learners import Svm
from labelplan._replay.experiment import Experiment
from labelplan._replay.settings import Workers
from labelplan._replay.task_data import TaskData

Outcome = TypeVar("Outcome")
CONNECT_SECONDS = 10
# A trial spends some milliseconds in Python, where threads take turns. From this many trials, that
# outweighs the two seconds that it takes to start processes.
MANY_TRIALS = 1_000


def run_trials(
    experiment: Experiment, job: Callable[[TaskData, int], Outcome], workers: Workers
) -> list[list[Outcome]]:
    """`job(task data, trial number)` for every task and trial, as [task][trial]."""
    tasks, trials = experiment.tasks, experiment.settings.trials
    if workers.scheduler:
        running = _on_cluster(workers.scheduler, job, tasks, trials)
    else:
        in_threads = experiment.learner.releases_gil and len(tasks) * trials < MANY_TRIALS
        backend = "threading" if in_threads else "loky"
        calls = (delayed(job)(data, index) for data in tasks for index in range(trials))
        running = Parallel(workers.jobs, backend=backend, return_as="generator")(calls)
    outcomes: list[Outcome] = []
    with closing(running):
        for outcome in running:
            outcomes.append(outcome)
            if workers.progress:
                workers.progress(len(outcomes), len(tasks) * trials)
    return [outcomes[start : start + trials] for start in range(0, len(outcomes), trials)]


@contextmanager
def warming_up(n_trials: int, workers: Workers) -> Iterator[None]:
    """Start the processes that this many trials will need, while the caller prepares them."""
    n_processes = effective_n_jobs(workers.jobs)
    if n_trials < MANY_TRIALS or workers.scheduler or n_processes == 1:
        yield
        return
    started = Parallel(workers.jobs, backend="loky", return_as="generator")(
        delayed(_load_solver)() for _ in range(n_processes)
    )
    try:
        yield
    finally:
        list(started)


def _load_solver() -> None:
    rows, svm = np.arange(2), Svm()
    svm.margins(svm.prepare(np.eye(2)), rows, rows, rows, ("", ""))


def _on_cluster(
    address: str, job: Callable[[TaskData, int], Outcome], tasks: Sequence[TaskData], trials: int
) -> Generator[Outcome, None, None]:
    with _client(address) as client:
        from distributed import KilledWorker

        work, sent = _send(client, job), [_send(client, data) for data in tasks]
        futures = [
            client.submit(operator.call, work, data, index, pure=False)
            for data in sent
            for index in range(trials)
        ]
        try:
            yield from (future.result() for future in futures)
        except (KilledWorker, CancelledError) as error:
            raise InputError(
                f"The cluster at {address} gave up on a trial, as its workers or its scheduler "
                "stopped. Check its logs and its memory, or leave out --scheduler."
            ) from error


def _send(client: Any, value: Any) -> Any:
    """Send a value once, however many trials use it.

    It goes as a task, which the scheduler can run again if a worker is lost. Scattered data
    would be lost with the worker.
    """
    from distributed.protocol.pickle import dumps

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # it advises scattering
        return client.submit(pickle.loads, dumps(value), pure=False)


@contextmanager
def _client(address: str) -> Iterator[Any]:
    check_installed("dask", "--scheduler")
    from distributed import Client

    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address}: {error}. Check --scheduler."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError as error:
            raise InputError(f"The scheduler at {address} has no workers. Start some.") from error
        yield client


_PACKAGE = Path(__file__).parents[1]


def measured_once(
    experiment: Experiment, record: type[Outcome], run: Callable[[], Outcome]
) -> Outcome:
    """What `run` finds, from the cache if the same trials have been run for such a record."""
    key = fingerprint(experiment)
    return remembered(f"{record.__name__} {key}", record, run) if key else run()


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
