import os
import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, is_dataclass, make_dataclass
from enum import Enum
from fractions import Fraction
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import diskcache
import numpy as np
import pytest
from project_support import fill_round, start
from source_support import PRICES, World

import labelplan
from labelplan._core import cache
from labelplan._core.arrays import Floats
from labelplan._core.cache import TEXTS_PER_COMMIT, cached, pack, remembered, unpack
from labelplan._forecast.evidence import Evidence
from labelplan._forecast.labels import LabelEvidence
from labelplan._forecast.pick_worth import PickEvidence
from labelplan._rounds.round import Score

pytestmark = pytest.mark.usefixtures("advice_only")


class Shouter:
    def __init__(self):
        self.seen = []

    def __call__(self, texts):
        self.seen += texts
        return [text.upper().encode() for text in texts]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("LABELPLAN_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_each_text_is_computed_once_for_each_producer():
    shout = Shouter()
    assert cached("one", ["b", "a", "b"], shout) == [b"B", b"A", b"B"]
    assert cached("one", ["c", "a"], shout) == [b"C", b"A"]
    assert cached("two", ["a"], shout) == [b"A"]
    assert shout.seen == ["a", "b", "c", "a"]


def test_an_interrupted_run_keeps_its_finished_batches():
    texts = [f"{n:05}" for n in range(TEXTS_PER_COMMIT + 2)]

    def interrupted(batch):
        for text in batch:
            if text == texts[-1]:
                raise KeyboardInterrupt
            yield text.encode()

    with pytest.raises(KeyboardInterrupt):
        cached("one", texts, interrupted)
    shout = Shouter()
    cached("one", texts, shout)
    assert shout.seen == texts[-2:]


def test_a_result_is_computed_once_for_each_key():
    assert [remembered("one", int | None, work) for work in (lambda: None, int)] == [None, None]
    assert remembered("two", int | None, lambda: 2) == remembered("two", int | None, int) == 2


def test_an_error_in_the_work_is_not_taken_for_the_caches(folder):
    with pytest.raises(FileNotFoundError):
        remembered("one", str, (folder / "absent").read_text)


class Side(Enum):
    LEFT = "left"


class Point(NamedTuple):
    side: Side
    weights: Floats


@dataclass(frozen=True)
class Result:
    points: Mapping[tuple[int, str], Sequence[Point]]
    rest: Any = None


def assert_same(found, wanted):
    """To the type and the bit, at every depth."""
    assert type(found) is type(wanted)
    if isinstance(wanted, np.ndarray):
        np.testing.assert_array_equal(found, wanted, strict=True)
        assert found.flags.writeable
    elif is_dataclass(wanted):
        assert_same(vars(found), vars(wanted))
    elif isinstance(wanted, dict):
        assert_same([*found.items()], [*wanted.items()])
    elif isinstance(wanted, list | tuple):
        for pair in zip(found, wanted, strict=True):
            assert_same(*pair)
    else:
        assert repr(found) == repr(wanted)


def test_a_result_comes_back_exactly():
    grid = np.arange(6, dtype=np.float32).reshape(2, 3) / 7
    points = [Point(Side.LEFT, own) for own in (grid.T, grid[:0], grid[:, 1], np.array(np.nan))]
    numbers = (0.1 + 0.2, -0.0, np.nan, -np.inf, 2**70, True, np.float64(1), np.uint8(3))
    rest = [numbers, "é\n\ud800", {1}, frozenset("a"), ["array", None], grid > 0.3]
    result = Result({(2, "b"): points, (1, "a"): ()}, rest)
    remembered("one", Result, lambda: result)
    assert_same(remembered("one", Result, str), result)


@pytest.mark.parametrize("part", [Fraction(1), np.array([None]), np.ma.array([1]), Side.LEFT])
def test_a_result_with_an_undeclared_part_is_returned_but_not_stored(part):
    assert remembered("one", list[Any], lambda: [part])[0] is part
    assert remembered("one", list[Any], list) == []


def test_a_stored_result_builds_only_the_types_that_the_reader_declares():
    remembered("one", Result, lambda: Result({}))
    assert remembered("one", Point | None, lambda: None) is None


def test_a_result_from_before_a_field_was_added_is_computed_again():
    old, new = (make_dataclass("Own", [("a", int), *more]) for more in ([], [("b", int, 0)]))
    remembered("one", old, lambda: old(1))
    assert remembered("one", new, lambda: new(1, 2)) == remembered("one", new, str) == new(1, 2)


class Planted:
    """Unpickling it creates a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("place", ["row", "entry", "array"])
def test_a_planted_pickle_is_not_run(folder, tmp_path, place):
    planted, array = Planted(tmp_path / "ran"), BytesIO()
    np.save(array, np.array([planted]))
    entry = pickle.dumps(planted) if place == "entry" else b'["array", null]\n' + array.getvalue()
    remembered("one", str, lambda: "stored")
    cached("one", ["a"], Shouter())
    for store in "results", "per-text":
        with diskcache.Cache(folder / store) as entries:
            [key] = entries
            entries[key] = planted if place == "row" else cache._checksum(entry) + entry
    assert remembered("one", str, lambda: "computed") == remembered("one", str, str) == "computed"
    cached("one", ["a"], Shouter())
    assert not planted.path.exists()


def test_old_results_make_room_for_new_ones(folder, monkeypatch):
    monkeypatch.setattr(cache, "RESULTS_BYTES", 2**20)
    for n in range(40):
        remembered(str(n), str, lambda: "x" * 2**16)
    assert sum(file.stat().st_size for file in folder.glob("results/*")) < 1.2 * 2**20
    assert remembered("39", str, str) == "x" * 2**16
    assert remembered("0", str, str) == ""


@pytest.fixture
def traffic(monkeypatch):
    """The (kind, result) of all that was offered to the cache, and of all that came from it."""
    stored, loaded = [], []

    def packing(value, kind):
        stored.append((kind, value))
        return pack(value, kind)

    def unpacking(data, kind):
        loaded.append((kind, unpack(data, kind)))
        return loaded[-1][1]

    monkeypatch.setattr(cache, "pack", packing)
    monkeypatch.setattr(cache, "unpack", unpacking)
    return stored, loaded


@pytest.mark.parametrize(
    ("options", "kind"),
    [
        pytest.param({}, Evidence, marks=pytest.mark.whole_plans),
        ({"anchor": {100: 0.8}, "strategies": "single"}, Evidence),
        ({"pool": 900, "strategies": "single"}, PickEvidence),
        (PRICES | {"pool": 900}, LabelEvidence),
    ],
    ids=["plain", "anchors", "picks", "sources"],
)
def test_a_plan_is_the_same_from_the_cache(table, traffic, options, kind):
    pilot, (stored, loaded) = World().pilot if "llm" in options else table, traffic
    first = labelplan.plan(pilot, budget=60, trials=2, jobs=1, **options)
    computed = stored.copy()
    again = labelplan.plan(pilot, budget=60, trials=2, jobs=1, **options)
    assert len(stored) == len(computed), "a result holds a type that it does not declare"
    assert_same(dict(loaded)[kind], dict(computed)[kind])
    assert again.to_dict() == first.to_dict()


def test_a_projects_measured_score_is_the_same_from_the_cache(traffic, tmp_path):
    start(tmp_path / "p")
    fill_round(1, tmp_path / "p")
    first, again = (labelplan.status(tmp_path / "p", jobs=1).history[0].measured for _ in "ab")
    for results in traffic:
        assert [own.value for kind, own in results if kind == Score | None] == [first]
    assert again == first > 0


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"not a database" * 100,
        lambda content: content[: len(content) // 2],
        lambda content: content.replace(b"PARCEL", b"PARSEL"),
    ],
)
def test_a_damaged_cache_mends_itself(folder, damage):
    cached("one", ["parcel"], Shouter())
    file = folder / "per-text" / "cache.db"
    file.write_bytes(damage(file.read_bytes()))
    shout = Shouter()
    assert cached("one", ["parcel"], shout) == cached("one", ["parcel"], shout) == [b"PARCEL"]
    assert shout.seen == ["parcel"]


def test_a_folder_that_cannot_be_made_costs_only_a_warning(folder, caplog):
    folder.touch()
    assert cached("one", ["a"], Shouter()) == [b"A"]
    assert remembered("one", int, lambda: 1) == 1
    assert caplog.text.count("LABELPLAN_CACHE") == 1


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
@pytest.mark.parametrize(("part", "mode"), [("", 0o777), ("", 0o770), ("results", 0o707)])
def test_nothing_is_loaded_from_a_folder_that_others_can_write(folder, caplog, part, mode):
    remembered("one", str, lambda: "stored")
    (folder / part).chmod(mode)
    assert remembered("one", str, lambda: "computed") == "computed"
    assert "other users can write" in caplog.text
