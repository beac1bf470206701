"""Reading a short answer as a person at a terminal would."""

import math

from rich.cells import cell_len


def height(text):
    """The lines that it fills at 80 columns."""
    return sum(max(math.ceil(cell_len(line) / 80), 1) for line in text.splitlines())


def next_command(result):
    (line,) = (line for line in result.stdout.splitlines() if line.startswith("labelplan "))
    return line
