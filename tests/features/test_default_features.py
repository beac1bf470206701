"""Choosing the default features loads the encoder only for texts that it has yet to embed."""

import numpy as np
from support import make_pilot

from labelplan._core.errors import InputError
from labelplan._features import best_features, embeddings, registry


def pilot_of(*texts):
    return make_pilot(items={"item": [str(n) for n in range(len(texts))], "text": list(texts)})


def test_an_embedded_pilot_needs_no_model_and_a_new_one_falls_back(tmp_path, monkeypatch):
    def offline(model):
        raise InputError("offline")

    monkeypatch.setenv("LABELPLAN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(registry, "is_installed", lambda extra: True)
    monkeypatch.setattr(registry, "suited", lambda reader, texts: reader)
    known = pilot_of("my parcel is late", "the soup is cold")
    with monkeypatch.context() as patch:
        patch.setattr(embeddings, "_embed", lambda model, texts: np.ones((len(texts), 3)))
        assert best_features(known)[0] == "tfidf+embeddings"
    monkeypatch.setattr(embeddings, "load_encoder", offline)
    assert best_features(known)[0] == "tfidf+embeddings"
    assert best_features(pilot_of("my parcel is late", "a new text"))[0] == "tfidf"
