import re
import subprocess
import sys
import unicodedata

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from support import make_pilot

from labelplan._features import build_features, ngrams
from labelplan._features import counts as window
from labelplan._features import ngrams as tokens

ENGLISH = [*"abIZ09_'.,-!$ ", " ", " ", "\n", "\t", "\x1c", *"’“—…£½²éÉαµ\xa0😀"]


def random_texts(n, letters=ENGLISH):
    rng = np.random.default_rng(0)
    return ["".join(rng.choice(letters, rng.integers(30))) for _ in range(n)]


def matrix_of(name, texts):
    pilot = make_pilot(items={"item": list(map(str, range(len(texts)))), "text": texts})
    return build_features(name, pilot, [np.arange(len(texts))])[0]


@pytest.mark.parametrize("tokenize", [tokens.words, tokens.words_and_signs])
@pytest.mark.parametrize(
    "text",
    [
        "सामान मीठा न था",
        "பொருள் வரவில்லை",
        "জিনিসটা ভালো না",
        "كَتَبَ الوَلَدُ",
        "שָׁלוֹם צה״ל",
        "택배 안 왔어요",
        "я не знаю",
        "ẹ́kọ́ yorùbá",
    ],
)
def test_words_stay_whole(tokenize, text):
    assert tokenize(text) == unicodedata.normalize("NFC", text).split()


@pytest.mark.parametrize("tokenize", [tokens.words, tokens.words_and_signs])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Re\u0301sume\u0301 vie\u0323\u0302t", ["résumé", "việt"]),
        ("می\u200cخواهم", ["میخواهم"]),
        ("ශ්\u200dරී", ["ශ්රී"]),
        ("de\xadlivery\u200f one\u200btwo", ["delivery", "one", "two"]),
        ("İstanbul", ["istanbul"]),
    ],
)
def test_spellings_that_look_alike_give_one_word(tokenize, text, expected):
    assert [token for token in tokenize(text) if token != "\u200b"] == expected


def test_window_sees_whole_neighbours():
    terms = window.nearby_words(window.Marked("मीठा सामान मिला", 5, 10))
    assert {"-1=मीठा", "0=सामान", "1=मिला"} <= set(terms)


def test_words_that_differ_in_vowel_signs_share_no_column():
    matrix = matrix_of("tfidf", ["मीठा", "मोठी"])
    np.testing.assert_array_equal(matrix.toarray(), np.eye(2))


def test_english_gets_the_tokens_of_pythons_own_patterns():
    for text in random_texts(500):
        assert tokens.words(text) == re.findall(r"\b\w\w+\b", text.lower())
        assert tokens.words_and_signs(text) == re.findall(r"\w+|[^\w\s]", text.lower())


@pytest.mark.parametrize("chunk", [7, 2**18])
@pytest.mark.parametrize(
    ("name", "options"),
    [("tfidf", {"ngram_range": (1, 2)}), ("chars", {"ngram_range": (1, 3), "analyzer": "char"})],
)
def test_the_matrix_is_scikit_learns(name, options, chunk, monkeypatch):
    monkeypatch.setattr(ngrams, "TOKENS_PER_CHUNK", chunk)
    texts = ["", *random_texts(150), *random_texts(50, list("ab ")), "", "ab ab " * 20, ""]
    expected = TfidfVectorizer(sublinear_tf=True, **options).fit_transform(texts)
    found = matrix_of(name, texts)
    assert found.has_canonical_format
    np.testing.assert_allclose(found.toarray(), expected.toarray(), atol=1e-7)


def test_weights_without_idf_are_scikit_learns():
    texts = random_texts(50, list("ab "))
    expected = TfidfVectorizer(sublinear_tf=True, use_idf=False, analyzer=str.split)
    found = ngrams.tfidf(map(str.split, texts), {}, use_idf=False)
    np.testing.assert_allclose(found.toarray(), expected.fit_transform(texts).toarray(), atol=1e-7)


def test_text_features_do_not_import_scikit_learn():
    program = (
        "import sys; from labelplan._features.matrices import Block, weigh_blocks; "
        "weigh_blocks(['a b'], [Block(str.split, True)], {}); print('sklearn' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"
