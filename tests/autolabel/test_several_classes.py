import pytest
from autolabel.asking import ask
from llm_mock import MockServer

import labelplan

REPLIES = {
    "t 0": '{"label": ["Neutral", "positive"]}',
    "t 1": '{"label": []}',
    "t 2": "positive",
    "t 3": '{"label": ["positive", "unheard of"]}',
}


@pytest.fixture
def server():
    with MockServer(REPLIES.get) as running:
        yield running


def test_a_multi_label_reply_counts_only_if_all_of_it_is_classes(server):
    found = ask(server, 4, kind="multi-label")
    assert found.table["label"].tolist() == ['["neutral","positive"]', "[]", '["positive"]']
    assert found.by_class == {"positive": 2, "neutral": 1}
    schema = server.bodies[0]["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["label"]["type"] == "array"
    assert labelplan.merge(found.table, kind="multi-label").items == 3


def test_a_list_is_no_answer_where_one_class_was_asked_for(server):
    assert ask(server, 4).table["item"].tolist() == ["002"]
