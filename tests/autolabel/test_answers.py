import json
import math

import pytest

from labelplan._autolabel.reply import class_in, confidence_in, read_reply

CLASSES = ("positive", "neutral", "not positive", "C", "C++", "1", "-1", "1.0", "true", "中立")


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("Neutral.", "neutral"),
        (' **"NEUTRAL"**\n', "neutral"),
        ("**Label:** neutral", "neutral"),
        ('{"label": "Neutral", "why": "positive words"}', "neutral"),
        ('```json\n{"class": "neutral"}\n```', "neutral"),
        ("<think>positive?\nNo.</think>\nneutral", "neutral"),
        ("Not  positive!", "not positive"),
        ("c++.", "C++"),
        ("c", "C"),
        ("-1", "-1"),
        ('{"label": 1}', "1"),
        ("1.0", "1.0"),
        ('{"label": true}', "true"),
        ("中立。", "中立"),
        *[
            (reply, "")
            for reply in [
                "",
                "...",
                "not neutral",
                "positive or neutral",
                "neutral?",
                "neutrality",
                "+1",
                "<think>neutral",
                '["neutral", "positive"]',
                '{"label": null}',
                '{"error": "neutral"}',
                '{"not": "positive"}',
                '{"label": "CLASS"}',
            ]
        ],
    ],
)
def test_only_a_whole_class_counts(reply, label):
    assert class_in(reply, CLASSES) == label


def test_confidence_is_the_probability_of_the_labels_own_tokens():
    chances = [("neutral?</think>", 0.1), ('{"label": "', 0.2), ("Neu", 0.5), ('tral"', 0.8)]
    tokens = [(token, math.log(chance)) for token, chance in [*chances, ("}", 0.3)]]
    assert confidence_in("neutral", tokens) == pytest.approx(0.4)
    assert confidence_in("positive", tokens) is None
    explained = [('{"label": "', 0), ("C", math.log(0.5)), ('", "why": "', 0), ("code", -9)]
    assert confidence_in("C", explained) == pytest.approx(0.5)
    assert confidence_in("a", [("a", math.nan)]) is None


@pytest.mark.parametrize(
    ("usage", "counted"),
    [
        ({"prompt_tokens": 9, "completion_tokens": 2, "total_tokens": 40}, (9, 31)),
        ({"prompt_tokens": 0, "completion_tokens": 0}, None),
        ("many", None),
    ],
)
def test_a_garbled_extra_does_not_lose_the_label(usage, counted):
    choice = {"message": {"content": [{"type": "text", "text": "a"}]}, "logprobs": {"content": 3}}
    reply = read_reply(json.dumps({"choices": [choice], "usage": usage, "error": {}}))
    assert (reply.choices[0].text, reply.choices[0].tokens, reply.failure) == ("a", [], None)
    assert (reply.usage and reply.usage.tokens) == counted
