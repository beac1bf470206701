import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from support import make_pilot

from labelplan._features import Copies, count_copies, near_copy_groups, text_groups
from labelplan._features.duplicates import _components, similar_pairs

POST = "The night bus to the harbour was cancelled again without any warning"


def pilot_of(texts, numbers=None):
    items = {"item": list(map(str, range(len(texts)))), "text": texts}
    return make_pilot(items=items, numbers=numbers)


def originals(n, seed=0):
    rng = np.random.default_rng(seed)
    return [" ".join(f"w{word}" for word in rng.integers(400, size=10)) for _ in range(n)]


def edited(text, rng):
    words = text.split()
    words[rng.integers(len(words))] = f"new{rng.integers(10**6)}"
    return " ".join(words)


def templated():
    slots = itertools.product(originals(1)[0].split(), ["early", "late", "broken"], "abcdefgh")
    return [f"I am writing to say that the {a} arrived {b} at the {c} depot" for a, b, c in slots]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (POST, f"RT @kim: RT @lee_2: {POST}"),
        ("RT @kim: so true", "RT @lee: so true"),
        ("Look at this https://t.co/a1", "look at this http://t.co/b2 via @kim"),
        ("@kim @lee thanks a lot", "@sam thanks a lot"),
        ("what a day", "What a day!!! 😀❤️"),
        ("It isn’t here", "It isn't here."),
        ("un café noir", "un cafe\u0301 ｎｏｉｒ"),
        ("Order 12 left gate 4 at 10:45 on 3 May", "Order 9,871 left gate 7 at 8 on 21 May"),
        (POST, POST + " #fail #bus"),
        (POST, "Wow. " + POST.replace("night", "late night")),
        (POST, POST.replace("harbour", "airport")),
        (POST, f"RT @kim: {POST[:-12]}…"),
        ("今天去港口的夜班车又没有任何通知就取消了", "今天去机场的夜班车又没有任何通知就取消了！"),
        ("รถเมล์ไปท่าเรือถูกยกเลิกอีกแล้ววันนี้", "รถเมล์ไปท่าเรือถูกยกเลิกอีกแล้วนะวันนี้"),
    ],
)
def test_near_copies_share_a_group(first, second):
    assert near_copy_groups([first, "Something else entirely", second]).tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("The food was good", "The food was bad"),
        ("I really do like this", "I really do not like this"),
        ("I give it 1 star", "I give it 5 star"),
        ("well :)", "well :("),
        ("😀", "😡"),
        ("https://example.org/a", "https://example.org/b"),
        ("这个电影真的很好看", "这个电影真的很难看"),
        ("सामान बहुत मीठा था", "सामान बहुत मोठी था"),
        (POST, "The night bus to the zoo is the best way to see the city lights"),
        ("", " "),
    ],
)
def test_other_texts_do_not(first, second):
    assert near_copy_groups([first, second]).tolist() == [0, 1]


def test_without_near_copies_only_copies_are_grouped():
    texts = originals(300)
    texts += [text.upper().replace(" ", "  ") for text in texts[::3]]
    np.testing.assert_array_equal(text_groups(pilot_of(texts)), [*range(300), *range(0, 300, 3)])
    assert count_copies(pilot_of(texts)) == Copies(exact=100, near=0, templated=0)
    assert near_copy_groups([]).tolist() == []


def test_items_without_text_are_copies_where_their_numbers_are():
    pilot = pilot_of(["", "a", "", ""], np.array([[1.0], [1.0], [2.0], [1.0]]))
    assert text_groups(pilot).tolist() == [0, 1, 2, 0]


def test_reposts_that_each_change_a_word_are_found_without_their_original():
    rng = np.random.default_rng(0)
    texts = [f"RT @u{n}: {edited(text, rng)}" for text in originals(80) for n in range(4)]
    np.testing.assert_array_equal(near_copy_groups(texts), np.repeat(np.arange(80), 4))
    assert count_copies(pilot_of(texts)) == Copies(exact=0, near=240, templated=0)


def test_a_text_that_went_viral_is_one_group():
    rng = np.random.default_rng(0)
    groups = near_copy_groups([edited(POST, rng) for _ in range(60)] + originals(240))
    assert groups.tolist() == [0] * 60 + list(range(1, 241))


def test_a_template_does_not_swallow_the_pilot():
    texts = templated()
    texts += [f"RT @kim: {texts[0]}", POST, POST + " today"]
    groups = near_copy_groups(texts)
    assert np.bincount(groups).max() <= 12
    assert (groups[-3], groups[-2]) == (groups[0], groups[-1])
    assert count_copies(pilot_of(texts)).templated == len(texts) - 2


def test_records_that_differ_only_in_numbers_stay_apart():
    texts = [f"age {n} weight {n + 40} pulse {n + 50} smoker no" for n in range(50)]
    assert len(set(near_copy_groups(texts))) == 50


def test_groups_do_not_depend_on_the_order_of_the_rows():
    rng = np.random.default_rng(0)
    texts = [edited(edited(text, rng), rng) for text in originals(40) * 5] + templated()
    order = rng.permutation(len(texts))
    shuffled = near_copy_groups([texts[n] for n in order])
    np.testing.assert_array_equal(shuffled, pd.factorize(near_copy_groups(texts)[order])[0])


def test_min_hash_finds_the_pairs_that_comparing_all_finds():
    rng = np.random.default_rng(0)
    rows = np.tile(rng.random((100, 500)) < 0.05, (2, 1)) ^ (rng.random((200, 500)) < 0.015)
    shared = rows.astype(int) @ rows.T
    jaccard = shared / (rows.sum(axis=1) + rows.sum(axis=1)[:, None] - shared)
    pairs, similarity = similar_pairs(sparse.csr_matrix(rows), 0.6, np.ones(200, int))
    assert 20 < len(pairs) < 80
    np.testing.assert_array_equal(pairs, np.argwhere(np.triu(jaccard >= 0.6, 1)))
    np.testing.assert_allclose(similarity, jaccard[tuple(pairs.T)])


@pytest.mark.parametrize("n_pairs", [0, 100, 250, 600])
def test_components_are_scipys(n_pairs):
    pairs = np.random.default_rng(n_pairs).integers(400, size=(n_pairs, 2))
    graph = sparse.coo_matrix((np.ones(n_pairs), tuple(pairs.T)), shape=(400, 400))
    expected = connected_components(graph, directed=False)[1]
    np.testing.assert_array_equal(pd.factorize(_components(pairs, 400))[0], expected)
