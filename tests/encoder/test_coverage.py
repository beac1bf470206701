"""Texts that an encoder cuts short, or cannot read."""

from dataclasses import replace
from importlib.util import find_spec

import pytest
from support import make_pilot, require, synthetic_table

import labelplan
from labelplan._encoder.coverage import Reader, Tokenizer, coverage
from labelplan._encoder.recipe import MULTILINGUAL_MODEL
from labelplan._features import build_features, embeddings, feature_reader
from labelplan._features.registry import FEATURE_SETS, TEXT, FeatureSet

ENGLISH = ["They said that the parcel would come, but it has not, and this is not the first time."]
TITLES = ["red cotton shirt large", "steel kitchen knife set", "wireless mouse black"]
SPANISH = ["Dijeron que el paquete llegaría ayer, pero todavía no ha llegado a nuestra casa."]
THAI = ["พัสดุยังมาไม่ถึงบ้านของเราเลย"]
ENGLISH_WORDS = "because should always something without another"
OTHER_WORDS = "porque siempre zwischen immer toujours ancora jest untuk"


def reader(known, limit=100):
    """A tokenizer that has these words whole, and breaks any other in three."""

    def count(texts):
        return [sum(1 if w in f"a {known}".split() else 3 for w in text.split()) for text in texts]

    return Reader("m", f"{known} {limit}", lambda: Tokenizer(count, limit), "Too long.", "Foreign.")


@pytest.mark.parametrize(
    ("known", "texts", "warning"),
    [
        (ENGLISH_WORDS, SPANISH, "do not look like English"),
        (ENGLISH_WORDS, ENGLISH, None),
        (f"{ENGLISH_WORDS} {OTHER_WORDS}", SPANISH, None),
        (OTHER_WORDS, SPANISH, None),
        (OTHER_WORDS, ENGLISH, "was not made for that"),
    ],
)
def test_a_language_that_is_not_the_models_gets_a_warning(known, texts, warning):
    found = coverage(reader(known), texts * 20).warnings
    assert [warning in line for line in found] == ([True] if warning else [])


def test_texts_over_the_limit_are_counted_and_many_get_a_warning():
    few, many = (coverage(reader("", 3), ["a a a"] * n + ["a a a a"]) for n in (19, 4))
    assert few.measured[0].startswith("1 of 20 texts was cut short") and not few.warnings
    assert many.warnings[0].startswith("1 of 5 texts") and many.warnings[0].endswith("Too long.")


@pytest.mark.parametrize(
    ("texts", "warns"), [(ENGLISH, False), (TITLES, False), (SPANISH, True), (THAI, True)]
)
def test_the_default_embeddings_read_english_alone(texts, warns):
    require(find_spec("fastembed"), "fastembed")
    named = feature_reader(f"embeddings:{embeddings.DEFAULT_MODEL}")
    assert bool(coverage(named, texts * 40).warnings) == warns


@pytest.mark.parametrize(
    ("features", "texts", "used"),
    [
        ("own", ENGLISH, "english"),
        ("own", SPANISH, MULTILINGUAL_MODEL),
        ("own:english", SPANISH, "english"),
    ],
)
def test_the_default_encoder_gives_way_to_a_multilingual_one(monkeypatch, features, texts, used):
    def reader_of(model="english"):
        known = ENGLISH_WORDS if model == "english" else f"{ENGLISH_WORDS} {OTHER_WORDS}"
        return replace(reader(known), name=model)

    own = FeatureSet(lambda pilot, rows, learnt, model: model, TEXT, reader_of)
    monkeypatch.setitem(FEATURE_SETS, "own", own)
    pilot = make_pilot(items={"item": range(20), "text": texts * 20})
    assert build_features(features, pilot, [[]]) == [used]
    notes = coverage(feature_reader(features), texts * 20)
    assert used in notes.measured[0]
    assert [used in line for line in notes.assumed] == [True] * (used != "english")
    assert bool(notes.warnings) == (":" in features)


def test_a_replay_on_embeddings_says_how_many_texts_were_cut():
    require(find_spec("fastembed"), "fastembed")
    table = synthetic_table(items=20)
    table.loc[table["item"] == "i0000", "text"] = "word " * 600
    found = labelplan.replay(table, features="embeddings", trials=1, budgets=[1], jobs=1)
    assert "1 of 20 texts was cut short" in " ".join(found.basis.measured)
