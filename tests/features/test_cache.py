import pytest

from labelplan._core.errors import InputError
from labelplan._features.cache import TEXTS_PER_COMMIT, cached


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


def test_a_damaged_cache_says_what_to_do(folder):
    cached("one", ["a"], Shouter())
    next(folder.iterdir()).write_bytes(b"not a database" * 100)
    with pytest.raises(InputError, match="Delete it"):
        cached("one", ["a"], Shouter())


def test_a_folder_that_cannot_be_made_says_what_to_do(folder):
    folder.touch()
    with pytest.raises(InputError, match="LABELPLAN_CACHE"):
        cached("one", ["a"], Shouter())
