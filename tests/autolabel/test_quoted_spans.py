import json

import pytest
from autolabel.asking import ask, items_of
from llm_mock import MockServer

import labelplan
from labelplan._autolabel.quotes import Quote, spans_quoted

TEXT = "😀 Ada met Adam.\r\nThen Ada left  Lake\nOrna."


@pytest.mark.parametrize(
    ("quotes", "places", "unplaced"),
    [
        ([("Lake Orna", "")], [(32, 41)], 0),
        ([("Ada", "Adam. Then")], [(22, 25)], 0),
        ([("Ada", ""), ("Ada", "")], [(2, 5), (22, 25)], 0),
        ([("Ada", "")], [], 1),
        ([("Ada", "never said")], [], 1),
        ([("adam", ""), (" ", ""), ("Adam", "wrong words")], [(10, 14)], 2),
    ],
)
def test_a_quote_is_placed_only_where_it_must_be(quotes, places, unplaced):
    spans, left = spans_quoted([Quote(words, "X", before) for words, before in quotes], TEXT)
    assert (sorted({span[:2] for span in spans}), left) == (places, unplaced)


def reply(*words, name="Person"):
    return json.dumps({"label": [{"before": "", "text": one, "class": name} for one in words]})


@pytest.mark.usefixtures("surroundings")
def test_spans_are_asked_for_as_quotes_and_paid_for_once():
    replies = {
        " 😀 Ada ran": reply("Ada", "Ivo"),
        "Rain fell": reply(),
        "Ivo sat": reply("Ada"),
        "Oslo froze": reply("Oslo", name="place"),
    }
    items = items_of([*replies])
    with MockServer(replies.get) as server:
        found = ask(server, items, kind="spans", classes=["person"])
        again = ask(server, items, kind="spans", classes=["person"])
    assert found.table["label"].tolist() == ['[[3,6,"person"]]', "[]"]
    assert (found.unplaced_quotes, found.by_class) == (2, {"person": 1})
    assert found.missing == {
        "none of the quotes could be placed in the text": 1,
        "the answer is not one of the classes": 1,
    }
    assert (len(server.texts), again.reused, again.unplaced_quotes) == (4, 4, 2)
    person = items.assign(annotator="a", label='[[3,6,"person"]]')[:1]
    (model,) = labelplan.agreement([person, found.table[:1]]).spans.by_model
    assert model.pairwise_f1.value == 1
