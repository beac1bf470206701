import pytest

from labelplan._core.errors import InputError
from labelplan._kinds.spans import Spans
from labelplan._kinds.tags import Span, flat, spans_from, tags_of

TOKENS = [(3 * n, 3 * n + 2) for n in range(6)]
SPANS = [Span(0, 5, "A"), Span(6, 8, "A"), Span(9, 11, "B"), Span(15, 17, "B")]


@pytest.mark.parametrize(
    ("scheme", "tags"),
    [
        ("BIO", "B-A I-A B-A B-B O B-B"),
        ("IOB1", "I-A I-A B-A I-B O I-B"),
        ("BIOES", "B-A E-A S-A S-B O S-B"),
    ],
)
def test_each_scheme_both_ways(scheme, tags):
    assert tags_of(SPANS, TOKENS, scheme) == tags.split()
    assert spans_from(tags.split(), TOKENS) == SPANS


def test_tags_hold_whole_tokens_and_the_longest_of_overlapping_spans():
    spans = [Span(0, 4, "A"), Span(4, 10, "B"), Span(11, 12, "C"), Span(15, 17, "D")]
    assert flat([*spans, Span(5, 7, "E"), Span(9, 12, "F")]) == spans
    assert tags_of(spans, TOKENS) == ["O", "B-B", "I-B", "I-B", "O", "B-D"]


def test_an_answer_has_one_spelling():
    assert Spans().encode('[[4, 6, "é"], [0, 2, "A"], [0, 2, "A"]]') == '[[0,2,"A"],[4,6,"é"]]'
    for label in "PER", "[[0,2]]", '[[2,2,"A"]]', '["abc"]':
        with pytest.raises(InputError, match="not a list of spans"):
            Spans().encode(label)
