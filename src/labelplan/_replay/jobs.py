"""Trials as a flat list of seeded jobs, on this machine or a cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TypeVar

from joblib import Parallel, delayed, parallel_config

from labelplan._core.errors import InputError
from labelplan._replay.experiment import Experiment, TaskData
from labelplan._replay.settings import Workers

Outcome = TypeVar("Outcome")
CONNECT_SECONDS = 10


def run_trials(
    experiment: Experiment, job: Callable[[TaskData, int], Outcome], workers: Workers
) -> list[list[Outcome]]:
    """`job(task data, trial number)` for every task and trial, as [task][trial]."""
    tasks, trials = experiment.tasks, experiment.settings.trials
    calls = (delayed(job)(data, index) for data in tasks for index in range(trials))
    if workers.scheduler:
        backend = _cluster(workers.scheduler, tasks)
    else:
        name = "threading" if experiment.learner.releases_gil else "loky"
        backend = parallel_config(name, n_jobs=workers.jobs)
    outcomes: list[Outcome] = []
    with backend:
        for outcome in Parallel(return_as="generator")(calls):
            outcomes.append(outcome)
            if workers.progress:
                workers.progress(len(outcomes), len(tasks) * trials)
    return [outcomes[start : start + trials] for start in range(0, len(outcomes), trials)]


@contextmanager
def _cluster(address: str, tasks: Sequence[TaskData]) -> Iterator[None]:
    if not find_spec("distributed"):
        raise InputError(
            "--scheduler needs Dask, which is not installed. In a clone of labelplan, run "
            '`pip install ".[dask]"` or `uv sync --extra dask`.'
        )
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
        # Scattering sends each task's features once, however many trials use them.
        with parallel_config("dask", n_jobs=-1, scatter=list(tasks)):
            yield
