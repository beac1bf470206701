"""Which items are copies of one another."""

import numpy as np
import pandas as pd

from labelplan._core.arrays import Ints
from labelplan._core.pilot import Pilot


def text_groups(pilot: Pilot) -> Ints:
    """For each row of the pilot's items, a number that it shares with its duplicates."""
    keys = [" ".join(text.casefold().split()) for text in pilot.items["text"]]
    for row in (row for row, key in enumerate(keys) if not key):
        keys[row] = "\n" + (
            str(row) if pilot.numbers is None else pilot.numbers[row].tobytes().hex()
        )
    return pd.factorize(np.array(keys, object))[0]
