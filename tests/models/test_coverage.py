"""Texts that an encoder cuts short, or cannot read."""

from importlib.util import find_spec

import pytest
from support import require, synthetic_table

import labelplan
from labelplan._encoder.coverage import Reader, Tokenizer, coverage
from labelplan._features import feature_reader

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
    assert bool(coverage(feature_reader("embeddings"), texts * 40).warnings) == warns


def test_a_replay_on_embeddings_says_how_many_texts_were_cut():
    require(find_spec("fastembed"), "fastembed")
    table = synthetic_table(items=20)
    table.loc[table["item"] == "i0000", "text"] = "word " * 600
    found = labelplan.replay(table, features="embeddings", trials=1, budgets=[1], jobs=1)
    assert "1 of 20 texts was cut short" in " ".join(found.basis.measured)
