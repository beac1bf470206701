"""With the real default model, which is downloaded once into the usual cache."""

import sys
from importlib.util import find_spec

import numpy as np
import pytest
from support import make_pilot, require

from labelplan._core.cache import cache_folder
from labelplan._core.errors import InputError
from labelplan._encoder.recipe import prefix_for
from labelplan._features import build_features, choose_features, feature_reader
from labelplan._features.embeddings import DEFAULT_MODEL, MODEL_FILE, _load, load_encoder

TEXTS = ["My parcel never came.", "The delivery is missing.", "The soup needs more salt.", " "]
PILOT = make_pilot(items={"item": list("abcd"), "text": TEXTS})


@pytest.fixture(scope="module")
def downloaded():
    """The default model's folder."""
    require(find_spec("fastembed"), "fastembed")
    try:
        load_encoder(DEFAULT_MODEL)
    except InputError:
        require(False, "the default embedding model")
    name = DEFAULT_MODEL.replace("/", "--")
    return next(cache_folder().glob(f"models/models--{name}/snapshots/*"))


def test_texts_of_like_meaning_lie_close_without_a_shared_word(downloaded):
    first, second = build_features("embeddings", PILOT, [np.array([2, 0]), np.array([1, 3])])
    (soup, parcel), (delivery, blank) = first, second
    assert (first.shape, first.dtype, first.flags.c_contiguous) == ((2, 384), np.float32, True)
    assert np.linalg.norm(first, axis=1) == pytest.approx(1)
    assert parcel @ delivery > parcel @ soup + 0.2
    assert not blank.any()


def test_a_folder_gives_the_same_vectors_as_the_name(downloaded):
    by_name, by_folder = (
        build_features(f"embeddings:{model}", PILOT, [np.arange(4)])[0]
        for model in (DEFAULT_MODEL, downloaded)
    )
    np.testing.assert_allclose(by_folder, by_name, atol=1e-6)


@pytest.mark.parametrize(
    ("model", "prefix"),
    [
        ("intfloat/multilingual-e5-large", "query: "),
        ("nomic-ai/nomic-embed-text-v1.5-Q", "classification: "),
        ("google/embeddinggemma-300m", "task: classification | query: "),
        ("intfloat/multilingual-e5-large-instruct", ""),
        ("e5-small/mine", ""),
    ],
)
def test_a_model_gets_the_prefix_that_it_was_trained_with(model, prefix):
    assert prefix_for(model) == prefix


def test_a_prefix_is_embedded_and_counted_whatever_was_cached_without_it(
    downloaded, tmp_path, monkeypatch
):
    (tmp_path / "e5-small").symlink_to(downloaded)
    features, rows = f"embeddings:{tmp_path / 'e5-small'}", [np.arange(3)]
    with monkeypatch.context() as patch:
        patch.setattr("labelplan._features.embeddings.prefix_for", lambda model: "")
        build_features(features, PILOT, rows)
    by_hand = make_pilot(items={"item": list("abcd"), "text": [f"query: {own}" for own in TEXTS]})
    wanted = build_features("embeddings", by_hand, rows)
    np.testing.assert_allclose(build_features(features, PILOT, rows), wanted, atol=1e-6)
    counted, plain = (feature_reader(own).load().count for own in (features, "embeddings"))
    assert counted(["soup"]) == plain(["query: soup"])


def test_a_downloaded_model_loads_offline(downloaded, monkeypatch):
    attempts = []
    monkeypatch.setattr("socket.getaddrinfo", lambda *where, **how: attempts.append(where) or [])
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    _load.cache_clear()
    assert len(next(load_encoder(DEFAULT_MODEL).embed(["soup"]))) == 384
    assert not attempts


def test_a_folder_without_a_model_says_what_it_must_hold(tmp_path):
    require(find_spec("fastembed"), "fastembed")
    with pytest.raises(InputError, match=MODEL_FILE):
        build_features(f"embeddings:{tmp_path}", PILOT, [np.arange(4)])


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "fastembed", None)
    with pytest.raises(InputError, match=r'pip install "\.\[embeddings\]"'):
        choose_features("embeddings:any", PILOT)
