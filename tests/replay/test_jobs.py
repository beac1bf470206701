"""The same results wherever trials run, and a clean stop."""

import os
import signal
import subprocess
import sys
from importlib.util import find_spec
from tempfile import TemporaryDirectory
from unittest import mock

import pytest
from support import require

import labelplan
from labelplan._replay import jobs
from labelplan._replay import study as spending

pytestmark = pytest.mark.usefixtures("advice_only")

LEARNERS = ["svm", "sklearn.tree.DecisionTreeClassifier"]


def results(table, **options):
    """With an empty cache, or a second plan would run no trial."""
    with TemporaryDirectory() as cache, mock.patch.dict(os.environ, LABELPLAN_CACHE=cache):
        replay = labelplan.replay(table, trials=4, budgets=[2, 9], **options)
        return replay.to_dict(), labelplan.plan(table, budget=40, trials=4, **options).to_dict()


@pytest.mark.parametrize("learner", LEARNERS)
def test_one_job_and_two_agree(table, learner):
    assert results(table, learner=learner, jobs=1) == results(table, learner=learner, jobs=2)


def test_many_trials_run_in_processes_and_agree(table, monkeypatch):
    asking = {"trials": 4, "budgets": [2, 9], "jobs": 2}
    in_threads = labelplan.replay(table, **asking).to_dict()
    monkeypatch.setattr(jobs, "MANY_TRIALS", 4)
    monkeypatch.setattr(spending, "draw_trial", None)  # in this process alone
    assert labelplan.replay(table, **asking).to_dict() == in_threads


def test_a_dask_cluster_agrees(table):
    require(find_spec("distributed"), "the dask extra")
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        for learner in LEARNERS:
            remote = results(table, learner=learner, scheduler=cluster.scheduler_address)
            assert remote == results(table, learner=learner, jobs=1)
        assert cluster.scheduler.n_tasks > 0


@pytest.mark.parametrize("lost", [0, 1])
def test_losing_one_of_two_dask_workers_changes_nothing(table, lost):
    require(find_spec("distributed"), "the dask extra")
    from distributed import LocalCluster

    options = {"trials": 24, "budgets": [2], "strategies": "single"}
    with LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address=None,
    ) as cluster:

        def disturb(done, total):
            if done == 1:  # the second joins late, so at first the other holds the only copy
                cluster.scale(2)
                cluster.wait_for_workers(2)
                cluster.sync(cluster.workers[lost].close, nanny=False)

        remote = labelplan.replay(
            table, scheduler=cluster.scheduler_address, progress=disturb, **options
        )
        assert len(cluster.scheduler.workers) == 1
    assert remote.to_dict() == labelplan.replay(table, jobs=1, **options).to_dict()


def test_the_seed_matters(table):
    first, second = (labelplan.replay(table, trials=2, seed=seed).strategies for seed in (0, 1))
    assert first != second


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_ctrl_c_stops_and_writes_nothing(table, tmp_path):
    table.to_csv(tmp_path / "pilot.csv", index=False)
    command = [
        sys.executable,
        "-m",
        "labelplan",
        "replay",
        "pilot.csv",
        "--trials",
        "10000",
        "--jobs",
        "2",
        "--out",
        "out",
    ]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        env={**os.environ, "FORCE_COLOR": "1", "TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        shown = b""
        while b"Trials" not in shown and process.poll() is None:
            shown += process.stderr.read1()
        process.send_signal(signal.SIGINT)
        shown += process.communicate()[1]
    assert process.returncode == 130
    assert b"Traceback" not in shown
    assert [path.name for path in tmp_path.iterdir()] == ["pilot.csv"]
