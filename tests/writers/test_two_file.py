"""Writing the two-file layout and reading it back gives the same pilot."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support import corpus, make_pilot

from labelplan._core.names import class_key, tidy
from labelplan._files.writing import write_files
from labelplan._readers import read
from labelplan._writers import two_file_layout

HOSTILE = [
    *("=SUM(A1)", "'=x", "''@x", "'tis", "-", "+", "?", "-7", "007", "1e3", "NA", "None", "[red]"),
    *(
        "<script>",
        "$x$",
        '"',
        'a,"b"',
        "a\nb",
        "a\rb",
        "a;b\tc",
        "[1]",
        "{}",
        "item",
        "李",
        "é",
        "😀",
    ),
]
CHARACTERS = st.characters(exclude_categories=["Cs"], exclude_characters="\0")
STRINGS = st.lists(st.sampled_from(HOSTILE) | st.text(CHARACTERS, max_size=6), max_size=3).map(
    "".join
)
IDS = STRINGS.filter(lambda id: id.strip() not in ("", "item"))  # not a second header
NAMES = STRINGS.map(tidy).filter(lambda name: name and name == tidy(name))
NUMBERS = st.floats(allow_infinity=False)


@st.composite
def pilots(draw):
    ids = draw(st.lists(IDS, min_size=1, max_size=5, unique=True))
    classes = draw(st.lists(NAMES, min_size=1, max_size=3, unique_by=class_key))
    pairs = st.tuples(st.sampled_from(ids), NAMES)
    labels = [
        (item, annotator, draw(st.sampled_from(classes)))
        for item, annotator in draw(st.lists(pairs, min_size=1, max_size=8, unique=True))
    ]
    items = pd.DataFrame(
        {"item": item, "task": draw(NAMES | st.just("")), "text": draw(STRINGS)}
        | {"gold": draw(st.sampled_from(["", *classes]))}
        for item in ids
    )
    marked = np.array([bool(text) and draw(st.booleans()) for text in items["text"]])
    items = items.assign(target_start=np.where(marked, 0, -1), target_end=np.where(marked, 1, -1))
    numbers = np.array([[1.5, draw(NUMBERS)] for _ in ids]) if draw(st.booleans()) else None
    return make_pilot(labels, items, numbers)


def assert_round_trip(pilot):
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder), two_file_layout(pilot))
        again = read(folder)
    pd.testing.assert_frame_equal(again.items, pilot.items[again.items.columns])
    pd.testing.assert_frame_equal(again.labels, pilot.labels)
    np.testing.assert_array_equal(again.numbers, pilot.numbers)
    assert again.reading.dropped == {}


@given(pilots())
@example(make_pilot([("Total", "b", "[1]"), ("a", "b", "1.0"), ("a", "c", "2")]))
@settings(max_examples=60, deadline=None)
def test_hostile_pilot_survives(pilot):
    assert_round_trip(pilot)


@pytest.mark.parametrize("name", ["music_genre", "masc_senses"])
def test_corpus_survives(name):
    assert_round_trip(read(corpus(name)))


def test_layout_is_version_one():
    items = {"item": ["007", "=x"], "text": ["a bank", "b"], "gold": ["yes", ""]}
    items |= {"target_start": [2, -1], "target_end": [6, -1]}
    pilot = make_pilot([("007", "a1", "-")], items, np.array([[0.5], [np.nan]]))
    assert two_file_layout(pilot) == {
        "items.csv": b"item,text,target_start,target_end,gold,f0\r\n"
        b"007,a bank,2,6,yes,0.5\r\n'=x,b,,,,\r\n",
        "labels.csv": b"item,annotator,label\r\n007,a1,-\r\n",
    }
