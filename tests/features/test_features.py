import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import StandardScaler, normalize
from support import make_pilot

from labelplan._core.errors import InputError
from labelplan._features import build_features, choose_features

TEXTS = ["They run the shop.", "We run home, run fast.", "Engines run on oil.", ""]
STARTS = [5, 3, 8, -1]
NUMBERS = np.random.default_rng(0).normal(5, 3, size=(4, 6))
NAMES = ["tfidf", "chars", "window", "numbers", "vectors"]


def pilot_of(texts=("",) * 4, starts=None, numbers=None):
    items = {"item": [f"i{n}" for n in range(len(texts))], "text": list(texts)}
    if starts:
        items |= {"target_start": starts, "target_end": [s + 3 if s >= 0 else -1 for s in starts]}
    return make_pilot(items=items, numbers=numbers)


def dense(name, pilot, rows=None):
    rows = np.arange(len(pilot.items)) if rows is None else np.array(rows)
    (matrix,) = build_features(name, pilot, [rows])
    return matrix.toarray() if sparse.issparse(matrix) else matrix


@pytest.mark.parametrize("name", NAMES)
def test_each_task_gets_a_float32_matrix_of_unit_rows(name):
    pilot = pilot_of(TEXTS, STARTS, NUMBERS)
    matrices = build_features(name, pilot, [np.array([2, 0, 1]), np.array([3])])
    assert [matrix.shape[0] for matrix in matrices] == [3, 1]
    for matrix in matrices:
        assert matrix.dtype == np.float32
        assert matrix.shape[1] > 0
        assert matrix.format == "csr" if sparse.issparse(matrix) else matrix.flags.c_contiguous
    assert np.linalg.norm(dense(name, pilot, [2, 0, 1]), axis=1) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("name", NAMES)
def test_a_task_is_fitted_on_its_own_rows_in_the_order_given(name):
    alone = dense(name, pilot_of(TEXTS[:2], STARTS[:2], NUMBERS[:2]))
    among_others = dense(name, pilot_of(TEXTS, STARTS, NUMBERS), [1, 0])
    np.testing.assert_allclose(among_others, alone[::-1], atol=1e-6)


def test_tfidf_is_scikit_learns():
    expected = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit_transform(TEXTS)
    np.testing.assert_allclose(dense("tfidf", pilot_of(TEXTS)), expected.toarray(), atol=1e-7)


def test_window_tells_two_targets_in_one_text_apart():
    first, second = dense("window", pilot_of([TEXTS[1]] * 2, [3, 13]))
    assert 0 < first @ second < 0.8


def test_numbers_are_standardised_and_then_scaled():
    expected = normalize(StandardScaler().fit_transform(NUMBERS))
    np.testing.assert_allclose(dense("numbers", pilot_of(numbers=NUMBERS)), expected, atol=1e-6)


def test_one_numeric_column_keeps_more_than_its_sign():
    column = np.array([[1.0], [2.0], [3.0], [10.0]])
    expected = StandardScaler().fit_transform(column)
    np.testing.assert_allclose(dense("numbers", pilot_of(numbers=column)), expected, atol=1e-6)


def test_empty_infinite_and_constant_cells_carry_nothing():
    numbers = np.array([[1, np.nan, 0.1], [np.nan, np.nan, 0.1], [3, np.nan, 0.1], [np.inf] * 3])
    expected = [[-1, 0, 0], [0, 0, 0], [1, 0, 0], [0, 0, 0]]
    np.testing.assert_allclose(dense("numbers", pilot_of(numbers=numbers)), expected)


def test_vectors_keep_their_direction():
    pilot = pilot_of(numbers=np.array([[3, 4], [0, 0], [np.nan, 2], [-1, 0]]))
    np.testing.assert_allclose(dense("vectors", pilot), [[0.6, 0.8], [0, 0], [0, 1], [-1, 0]])


@pytest.mark.parametrize(
    ("pilot", "expected"),
    [
        (pilot_of(TEXTS), "tfidf"),
        (pilot_of(TEXTS, numbers=NUMBERS), "tfidf"),
        (pilot_of(TEXTS, STARTS), "window"),
        (pilot_of(TEXTS, [5, -1, -1, -1]), "tfidf"),
        (pilot_of(["荷物がまだ届きません", "我的 tablet 坏了", "พัสดุยังไม่มา"]), "chars"),
        (pilot_of(["Посылка не пришла", "택배가 아직 안 왔어요"]), "tfidf"),
        (pilot_of(numbers=NUMBERS), "numbers"),
    ],
)
def test_auto_suits_the_pilot(pilot, expected):
    assert choose_features("auto", pilot) == expected


@pytest.mark.parametrize(
    ("name", "pilot", "advice"),
    [
        ("auto", pilot_of([" ", ""]), "--text"),
        ("tfidf", pilot_of(numbers=NUMBERS), "--text"),
        ("window", pilot_of(TEXTS), "target_start"),
        ("vectors", pilot_of(TEXTS), "numeric columns"),
        ("words", pilot_of(TEXTS), "Choose from: auto, tfidf"),
        ("tfidf:large", pilot_of(TEXTS), "Choose from"),
        ("embeddings:", pilot_of(TEXTS), "Choose from"),
    ],
)
def test_a_bad_choice_says_what_to_do(name, pilot, advice):
    with pytest.raises(InputError, match=advice):
        choose_features(name, pilot)
