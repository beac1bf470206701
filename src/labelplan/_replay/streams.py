"""Separate random streams, so that no task, trial or strategy changes another's draws."""

import zlib
from enum import IntEnum

import numpy as np

from labelplan._core.task import Task


class Stream(IntEnum):
    SIMULATION = 1
    SPLIT = 2
    ORDER = 3
    TIES = 4
    GUESSES = 5
    PICKS = 6
    SIGNAL = 7
    PROBE = 9
    FINETUNES = 16


def task_rng(seed: int, task: Task, *purpose: int) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(task.name.encode()), *purpose])
