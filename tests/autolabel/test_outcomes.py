"""What providers really send, imitated on loopback, and the kind of outcome that each is."""

import json
import math
import shutil
import threading
from collections import Counter
from pathlib import Path

import pytest
from autolabel.asking import CLASSES, EACH, PRICES, ask, is_right, items_of, texts, truth
from llm_mock import MockServer, Raw, completion, error

import labelplan
from labelplan._autolabel import Labeller, Payer, ask_model
from labelplan._autolabel.cache import Problem

pytestmark = pytest.mark.usefixtures("surroundings")


def failure(status, **parts):
    return Raw(status, json.dumps({"error": parts}))


def in_list(raw):
    return Raw(raw.status, f"[{raw.body}]")


def one_item_meets(response):
    return MockServer(lambda text: response if text == "t 1" else truth(text))


def rows(server, items=None, payer=None):
    """The answers' table, from which a project learns which rows are settled."""
    labeller = Labeller(model="mock", base_url=server.url, classes=tuple(CLASSES), retries=1)
    return ask_model(texts(3) if items is None else items, labeller, payer or Payer())[0]


@pytest.mark.parametrize(
    ("fault", "billed"),
    [
        (completion("positive", "error"), 1),
        (completion("positive", error={"code": 502, "message": "Provider disconnected"}), 1),
        (failure(200, code=429, message="Rate limited upstream"), 0),
        (Raw(200, '{"error": "overloaded"}'), 0),
        (completion(" \n"), 1),
        (completion(None), 1),
    ],
)
def test_an_error_inside_a_200_is_tried_again_and_its_bill_is_counted(fault, billed):
    tries = Counter()

    def answer(text):
        tries[text] += 1
        return fault if tries[text] == 1 else truth(text)

    with MockServer(answer) as server:
        result = ask(server, **PRICES)
    assert is_right(result, 6)
    assert result.spent == pytest.approx(6 * (1 + billed) * EACH)
    assert ("may have been billed" in str(result.basis.assumed)) == (not billed)


@pytest.mark.parametrize(
    "fault", [completion("", "error"), error(503), error(504, "The request took too long")]
)
def test_a_failure_of_the_server_never_settles_an_item(fault):
    with one_item_meets(fault) as server:
        assert [rows(server)["retry"].tolist() for _ in range(3)] == [[False, True, False]] * 3


@pytest.mark.parametrize(
    "response",
    [
        failure(400, code="content_filter", message="The response was filtered"),
        failure(403, message="Input was flagged", metadata={"flagged_input": "credit balance"}),
        failure(200, code=403, message="Provider error", metadata={"raw": "PROHIBITED_CONTENT"}),
        completion(None, "content_filter: PROHIBITED_CONTENT"),
        completion("neutral", "SAFETY"),
        completion(None, message={"content": None, "refusal": "I cannot help with that."}),
    ],
)
def test_a_filtered_item_settles_and_is_sent_once(response):
    with one_item_meets(response) as server:
        for _ in range(2):
            table = rows(server)
            assert (table["problem"][1], table["retry"].any()) == (Problem.FILTERED, False)
    assert len(server.bodies) == 3


@pytest.mark.parametrize(
    "response",
    [
        error(400, "This model's maximum context length is 8192 tokens."),
        error(400, "prompt is too long: 210000 tokens > 200000 maximum"),
        error(429, "Request too large for this model on tokens per min"),
        Raw(413, "<html>"),
    ],
)
def test_a_text_that_is_too_long_settles_but_can_be_asked_again(response):
    with one_item_meets(response) as server:
        alone = rows(server, texts(2)[1:])
        assert (alone["problem"][0], alone["retry"][0]) == (Problem.TOO_LONG, False)
        assert len(server.bodies) == 1
        server.answer = truth
        assert is_right(ask(server), 6)


@pytest.mark.parametrize(
    "response",
    [error(400, "No."), completion(""), failure(200, code=400), error(500, "Input is too large")],
)
def test_any_other_refusal_settles_in_the_second_run(response):
    paid = []

    class Noting(Payer):
        def pay(self, question, attempt):
            paid.append(attempt)

    with one_item_meets(response) as server:
        assert rows(server)["retry"].tolist() == [False, True, False]
        assert not rows(server, texts(2)[1:], Noting())["retry"].any()
    assert [one.problem for one in paid if one.is_final(100)] == [Problem.GIVEN_UP]


def test_a_server_that_refuses_everything_settles_nothing():
    with MockServer(lambda text: error(400, "Not in your region")) as server:
        for _ in range(3):
            with pytest.raises(labelplan.InputError, match="Not in your region"):
                rows(server)
        server.bodies.clear()
        with pytest.raises(labelplan.InputError, match="5 items in a row"):
            ask(server, 50)
    assert len(server.bodies) == 5 * 4  # each with fewer and fewer extras


@pytest.mark.parametrize(
    ("response", "advice"),
    [
        (in_list(error(400, "API key not valid. Please pass a valid API key.")), "needs a key"),
        (error(400, "Incorrect API key provided"), "needs a key"),
        (error(403, "Permission denied"), "needs a key"),
        (failure(200, code=401, message="No"), "needs a key"),
        (error(400, "Your credit balance is too low to access the API."), "no credit"),
        (failure(200, code=402, message="No"), "no credit"),
        (error(429, "Please try again in 2h30m."), "pause of 150 minutes"),
    ],
)
def test_a_fault_of_the_account_stops_the_run_at_once(response, advice):
    with MockServer(lambda text: response) as server:  # noqa: SIM117
        with pytest.raises(labelplan.InputError, match=advice):
            ask(server, 50)
    assert len(server.bodies) == 1


QUOTA = "You exceeded your current quota, please check your plan and billing details."


@pytest.mark.parametrize(
    ("response", "seconds"),
    [
        (error(429, retry_after=7), 7),
        (error(402, retry_after=7), 7),
        (in_list(failure(429, message=QUOTA, details=[{"retryDelay": "45.5s"}])), 45.5),
        (error(429, "Please try again in 1m30s."), 90),
        (error(429, "Please try again in 7500ms."), 7.5),
        (error(429, "Please retry after 26 seconds."), 26),
    ],
)
def test_the_pause_that_a_server_asks_for_is_kept(response, seconds, monkeypatch):
    replies, pauses, wait = [response, "positive"], [], threading.Event.wait

    def noting(event, timeout=None):
        return pauses.append(timeout) if (timeout or 0) > 1 else wait(event, timeout)

    monkeypatch.setattr(threading.Event, "wait", noting)
    with MockServer(lambda text: replies.pop(0)) as server:
        assert ask(server, 1).labelled == 1
    assert pauses == [seconds]


def counting(count):
    """A server whose count of tokens follows from the characters of the prompt."""

    def respond(body):
        size = sum(len(message["content"]) for message in body["messages"])
        return completion("neutral", usage=(count(size), 5))

    return MockServer(None, refuse=respond)


@pytest.mark.parametrize(
    ("text", "context", "kept"),
    [
        ("word " * 3300, 4096, 4096),  # only just too long
        ("word " * 3300, 4096, 2050),
        ("語" * 17_000, 4096, 4095),
        ("word " * 9000, 3000, 3000),
    ],
    ids=["barely", "halved", "chinese", "odd context"],
)
def test_a_prompt_that_the_server_cut_is_no_label(text, context, kept):
    with counting(lambda size: size // 4 if size // 4 <= context else kept) as server:
        table = rows(server, items_of(["short", text]))
    assert table["label"].tolist() == ["neutral", ""]
    assert (table["problem"][1], table["retry"].any()) == (Problem.TOO_LONG, False)


@pytest.mark.parametrize(
    ("count", "requests"),
    [
        (lambda size: size // 5, 1),
        (lambda size: size * 2, 1),  # a script with several tokens to a character
        (lambda size: 100, 1),  # a server that does not really count
        (lambda size: size // 9, 2),
        (lambda size: 2048 + (size - 10_000) // 4, 2),  # the size of a context, by chance
    ],
)
def test_an_honest_count_keeps_its_label(count, requests):
    with counting(count) as server:
        prompt = ask(server, items_of(["я"]), dry_run=True).prompt
        text = "я" * (10_001 - len("".join(prompt)))
        assert ask(server, items_of([text])).labelled == 1
    sent = [json.loads(body["messages"][1]["content"]) for body in server.bodies]
    assert sent == [{"text": text}] * requests


def test_tokens_that_the_server_had_cached_were_read():
    usage = {"prompt_tokens": 600, "prompt_tokens_details": {"cached_tokens": 5000}}
    reply = Raw(200, json.dumps({"choices": [{"message": {"content": "neutral"}}], "usage": usage}))
    with MockServer(lambda text: reply) as server:
        assert ask(server, items_of(["word " * 5000])).labelled == 1


def test_guidelines_that_the_server_cuts_stop_the_run():
    Path("guide.md").write_text("Be strict. " * 2000)
    with counting(lambda size: 4096) as server:  # noqa: SIM117
        with pytest.raises(labelplan.InputError, match="guidelines are too long"):
            ask(server, 50, guidelines="guide.md")
    assert len(server.bodies) == 2


@pytest.mark.parametrize(("words", "labels"), [("1", []), ('{"label": "1"}\n\n', ["1"])])
def test_a_reply_that_was_cut_short_counts_only_if_it_is_closed(words, labels):
    with MockServer(lambda text: completion(words, "length")) as server:
        result = ask(server, 1, classes=["1", "2", "10"])
    assert [row["label"] for row in result.to_dict()["rows"]] == labels


@pytest.mark.parametrize("end", ["<|im_end|>", "<end_of_turn>", "[END]"])
def test_the_end_token_has_no_part_in_the_confidence(end):
    tokens = [{"token": "N", "logprob": math.log(0.6)}, {"token": end, "logprob": 0}]
    with MockServer(lambda text: completion("N", logprobs={"content": tokens})) as server:
        assert ask(server, 1, classes=["Y", "N"]).table["confidence"].tolist() == [0.6]


def test_replies_that_version_0_1_saved_are_reused_unless_they_were_no_answer(tmp_path):
    """Items 0 to 6 got: two labels, nonsense, an error inside a 200, nothing, a cut and a 400."""
    (stored,) = (Path(__file__).parent / "answers-0.1").iterdir()
    answers = Path(shutil.copytree(stored.parent, tmp_path / "cache" / "answers"))
    with MockServer(truth) as server:
        then = ask(server, 7, base_url="http://127.0.0.1:37979/v1", dry_run=True, **PRICES)
        assert (then.reused, then.cost) == (3, pytest.approx(6 * EACH))
        ask(server, dry_run=True)  # a file's name follows from the address, and the port is new
        (renamed,) = set(answers.iterdir()) - {answers / stored.name}
        shutil.copy(stored, renamed)
        now = ask(server, 7)
    assert sorted(server.texts) == ["t 3", "t 4", "t 5", "t 6"]
    assert (now.with_confidence, now.missing) == (6, {Problem.NO_CLASS: 1})
