"""With the real spaCy model and WordNet."""

from contextlib import suppress
from importlib.util import find_spec

import numpy as np
import pytest
from sklearn.svm import LinearSVC
from support import make_pilot, require

from labelplan._core.errors import InputError
from labelplan._features import build_features
from labelplan._features import wsd as terms
from labelplan._features.counts import Marked
from labelplan._features.wsd import Clause, find_parser, find_wordnet, parse


def installed(find, what):
    found = None
    with suppress(InputError, ImportError):
        found = find()
    require(found, what)
    return found


@pytest.fixture
def wordnet():
    return installed(find_wordnet, "WordNet")


@pytest.fixture
def parser():
    return installed(find_parser, "spaCy's English model")


def mark(text):
    """The target is in square brackets."""
    return Marked(
        text.replace("[", "").replace("]", ""), text.find("["), max(text.find("]") - 1, -1)
    )


def clause(text):
    return Clause(mark(text), parse([mark(text).text])[0])


def test_hypernyms_climb_from_the_commonest_sense(wordnet):
    dog, animal = set(wordnet.hypernyms("dog")), set(wordnet.hypernyms("animal"))
    assert set(wordnet.hypernyms("entity")) < animal < dog
    assert not animal < set(wordnet.hypernyms("hammer"))
    assert set(wordnet.hypernyms("city")) < set(wordnet.hypernyms("paris"))
    assert wordnet.hypernyms("zzyzx") == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The firm [runs] a hotel.", {"subject:firm", "object:hotel", "passive=False"}),
        ("The hotel was [run] by a firm.", {"subject:firm", "object:hotel", "passive=True"}),
        ("We saw the hotel that the firm [runs].", {"subject:firm", "object:hotel"}),
        ("The boy tried to [run] into the garden.", {"subject:boy", "prep=into", "oblique:garden"}),
        ("The clerk [picked] up the box.", {"prt=up", "frame=['dobj', 'prt']"}),
        ("The meeting [took_place] in a hall.", {"subject:meeting", "oblique:hall"}),
        ("The clerk [said] that it rained.", {"frame=['ccomp']", "clause.opens=that"}),
    ],
)
def test_syntactic_terms(parser, text, expected):
    assert expected <= set(terms.syntax(clause(text)))


def test_pronouns_and_names_get_the_hypernyms_of_their_kind(parser, wordnet):
    found = set(terms.argument_kinds(wordnet, clause("She [visited] Germany.")))
    assert "object.entity=GPE" in found
    assert {f"subject.isa={synset}" for synset in wordnet.hypernyms("person")} <= found


def test_a_sense_carries_over_to_objects_not_seen_in_training(parser, wordnet):
    objects = ["soup", "bread", "senator", "king", "cheese", "mayor"]
    marked = [mark(f"They [served] the {noun}.") for noun in objects] + [
        mark("No target."),
        mark(""),
    ]
    texts, starts, ends = zip(*marked, strict=True)
    items = {"item": list("abcdefgh"), "text": texts, "target_start": starts, "target_end": ends}
    (matrix,) = build_features("wsd", make_pilot(items=items), [np.arange(8)])
    assert (matrix.format, matrix.dtype) == ("csr", np.float32)
    assert np.linalg.norm(matrix.toarray(), axis=1) == pytest.approx([1] * 7 + [0], abs=1e-5)
    model = LinearSVC().fit(matrix[:4], ["food", "food", "work", "work"])
    assert list(model.predict(matrix[4:6])) == ["food", "work"]


def test_a_missing_wordnet_says_where_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setenv("LABELPLAN_WORDNET", str(tmp_path))
    with pytest.raises(InputError, match="wordnet-base"):
        find_wordnet()


def test_a_missing_parser_says_how_to_get_it(tmp_path, monkeypatch):
    require(find_spec("spacy"), "spaCy")
    monkeypatch.setenv("LABELPLAN_SPACY_MODEL", str(tmp_path / "absent"))
    with pytest.raises(InputError, match="spacy download en_core_web_sm"):
        find_parser()
