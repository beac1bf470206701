"""What the solver is given. It is apart from the solver, since numba is slow to import."""

from typing import NamedTuple

from labelplan._core.arrays import Bools, Floats, Ints

LANES = 8  # problems that are solved at once


class Rows(NamedTuple):
    """A matrix in CSR form. A dense one has no `columns`."""

    values: Floats
    columns: Ints
    starts: Ints
    n_columns: int
    length: Floats  # [row] |x|^2 + 1
    private: Floats  # [row] the part of |x|^2 in columns that no other row has, which are left out


class LaneSchedule(NamedTuple):
    """What the lanes learn. At step s, `rows[s]` takes `labels[s]`, or no label if negative."""

    rows: Ints
    labels: Ints
    picked: Bools  # [step] whether its row stays out of the tallies
    first: Ints  # [lane] its first step
    stops: Ints  # [lane, fit] the step before which it fits
    positive: Ints  # [lane] the class that it tells from the rest
    ridges: Floats  # [lane, fit, is positive] 1 / (2C)


class Tallies(NamedTuple):
    """Histograms of the random rows' leave-one-out margins. With no fits, none are made."""

    counts: Floats  # [fit, lane, is positive, bin]
    ranges: Floats  # [fit, lane, 2] where the first bin starts and the last ends
