import os
import sys
from fractions import Fraction

import pytest

from labelplan._core import cache
from labelplan._core.cache import TEXTS_PER_COMMIT, cached, remembered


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
    assert remembered("one", lambda: None) is None
    assert remembered("one", lambda: 1) is None
    assert remembered("two", lambda: {"a": 2}) == remembered("two", dict) == {"a": 2}


def test_an_error_in_the_work_is_not_taken_for_the_caches(folder):
    with pytest.raises(FileNotFoundError):
        remembered("one", (folder / "absent").read_text)


def test_a_result_that_cannot_be_stored_is_still_returned():
    assert remembered("one", lambda: lambda: 7)() == 7


def test_a_result_whose_class_has_gone_is_computed_again(monkeypatch):
    remembered("one", Fraction)
    with monkeypatch.context() as patch:
        patch.delattr(sys.modules["fractions"], "Fraction")
        assert remembered("one", lambda: "new") == "new"


def test_old_results_make_room_for_new_ones(folder, monkeypatch):
    monkeypatch.setattr(cache, "RESULTS_BYTES", 2**20)
    for n in range(40):
        remembered(str(n), lambda: bytes(2**16))
    assert sum(file.stat().st_size for file in folder.glob("results/*")) < 1.2 * 2**20
    assert remembered("39", str) == bytes(2**16)
    assert remembered("0", str) == ""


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
    assert remembered("one", lambda: 1) == 1
    assert caplog.text.count("LABELPLAN_CACHE") == 1


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
@pytest.mark.parametrize(("part", "mode"), [("", 0o777), ("", 0o770), ("results", 0o707)])
def test_nothing_is_loaded_from_a_folder_that_others_can_write(folder, caplog, part, mode):
    remembered("one", lambda: "stored")
    (folder / part).chmod(mode)
    assert remembered("one", lambda: "computed") == "computed"
    assert "other users can write" in caplog.text
