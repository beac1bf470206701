"""What the benchmarks share: where the corpora are, and how tables are printed."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
FIGURES = Path(__file__).resolve().parents[1] / "docs" / "figures"


def print_table(header, rows):
    print("| " + " | ".join(header) + " |")
    print("|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(str(cell) for cell in row) + " |", flush=True)
    print()


def points(share):
    return f"{100 * share:.1f}"


def lead(estimate):
    """A gap in points, with its 90% interval."""
    return f"{100 * estimate.value:+z.1f} ± {100 * (estimate.high - estimate.value):.1f}"


class Run(NamedTuple):
    wall: float  # seconds
    cpu: float
    peak_gb: float
    output: str


def measured_run(*arguments, source=None):
    """One Python process, with an empty cache, and with labelplan from `source` if it is given."""
    command = [sys.executable, *map(str, arguments)]
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryFile("w+") as errors:
        env = os.environ | {"LABELPLAN_CACHE": cache} | ({"PYTHONPATH": source} if source else {})
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, env=env)
        output = process.stdout.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        if status:
            errors.seek(0)
            raise SystemExit(f"{command} failed:\n{errors.read()}")
    return Run(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20, output)


def save_figure(figure, name):
    FIGURES.mkdir(parents=True, exist_ok=True)
    figure.savefig(FIGURES / f"{name}.png", dpi=110)


def plain_features(corpus):
    """The default without the embeddings extra, so that a figure does not depend on having it."""
    from labelplan._features import choose_features
    from labelplan._readers import read

    return choose_features("auto", read(DATA / corpus))
