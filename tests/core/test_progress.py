"""A long stage shows its progress and the time left."""

import io

from rich.console import Console

from labelplan._cli.running import _progress_bar
from labelplan._core.progress import advance, listening, stage


def test_an_inner_stage_counts_toward_the_outer_one_and_one_listener_hears_it():
    heard, unheard = [], []
    with listening(lambda *now: heard.append(now)), listening(unheard.append), stage("Outer", 5):
        for _ in range(2):
            with stage("Inner", 3):
                advance(3)
    advance(1)
    assert heard == [("Outer", 0, 5), ("Outer", 3, 5), ("Outer", 5, 5)]
    assert not unheard


def test_the_terminal_shows_a_stage_with_its_time_left():
    seconds = [0]
    console = Console(
        file=io.StringIO(), force_terminal=True, color_system=None, get_time=lambda: seconds[0]
    )
    with _progress_bar(console, "Trials"), stage("Fine-tuning", 100):
        for _ in range(40):
            seconds[0] += 2
            advance(1)
    shown = console.file.getvalue().rpartition("Fine-tuning")[2]
    assert "40/100" in shown and "0:0" in shown
