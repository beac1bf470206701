"""The labelling page, in a browser and as a server."""

import json
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx2
import pandas as pd
import pytest
from project_support import CLASSES, GOLD, ITEMS, drop_sheets, fill, labels_of, run, start

import labelplan
from labelplan._project.record import read_record

A, B = "annotator-a", "annotator-b"
NAMES = list(CLASSES.values())
SCRIPT = '<script>alert(1)</script><img src="x"><b>bold</b> TOKEN'


def begin(**options):
    """Returns the items of annotator-a, in their order."""
    start(**{"items": ITEMS[:20], "assign": [A]} | options)
    drop_sheets()
    return [row.item for row in read_record(Path("p")).rounds[0].rows if row.annotator == A]


def go(tab, address=None):
    tab.goto(address) if address else tab.reload()
    tab.wait_for_selector("#answers button")


def press(tab, *keys, until="Saved"):
    for key in keys:
        tab.keyboard.press(key)
    tab.wait_for_selector(f'#saved:text-is("{until}")')


def post(address, path, body=None, **headers):
    url = httpx2.URL(address).copy_with(path=f"/{path}")
    return httpx2.post(url, json=body, headers=headers, trust_env=False, timeout=120)


def in_order(items):
    labels = labels_of()
    return [labels.get((item, A)) for item in items]


SETS = ['["neutral","positive"]', "[]", '["négatif"]']
KINDS = {  # the options, the keys of three answers, and what they mean
    "classes": ({}, [["1"], ["3"], ["2"]], ["positive", "neutral", "négatif"]),
    "ratings": ({"classes": "0,1,2,3"}, [["1"], ["0"], ["3"]], ["1", "0", "3"]),
    "sets": ({"kind": "multi-label"}, [[*"1232", "Enter"], ["n"], ["2", "Enter"]], SETS),
}


@pytest.mark.parametrize("kind", KINDS)
def test_labels_outlast_an_undo_a_reload_and_a_restart(kind, serve, tab):
    options, (first, second, third), meant = KINDS[kind]
    items = begin(**options)
    with serve() as address:
        go(tab, address)
        press(tab, *first, *third, "u")
        go(tab)
        assert tab.inner_text("#count") == "1 of 20"
        press(tab, *second, *first)
    with serve() as address:
        go(tab, address)
        press(tab, "u", *third, "c", *"odd", "Enter", "s", "s", "u", *first, "u")
    assert in_order(items) == meant + [None] * 17
    status = labelplan.status("p")
    assert (status.spent, status.committed, status.outstanding, status.skipped) == (0.3, 1.6, 16, 1)
    assert not status.reading.warnings
    assert [(one.item, one.text) for one in status.comments] == [(items[3], "odd")]


def test_a_failed_save_is_shown_and_survives_a_killed_server(tab):
    items = begin()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])

    @contextmanager
    def running():
        line = [sys.executable, "-m", "labelplan", "label", "p", "--port", port, "--no-browser"]
        with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
            try:
                go(tab, process.stdout.readline().split()[-1])
                yield process
            finally:
                process.kill()

    tab.on("dialog", lambda dialog: dialog.accept())
    with running():
        press(tab, "1")
    press(tab, "2", until="Not saved")
    press(tab, "3", until="Not saved")  # which is not taken
    assert "does not answer" in tab.inner_text("[role=alert]")
    with running() as process:
        press(tab)
        process.send_signal(signal.SIGINT)
        assert f"{A} owes 18 labels" in process.stdout.read() and process.wait() == 0
    assert in_order(items[:3]) == [*NAMES[:2], None]


def test_a_second_tab_keeps_in_step_and_texts_stay_text(serve, tab):
    arabic = "هذه جملة مصطنعة للتجربة. " * 200
    items = ITEMS[:20].assign(text=[f"{n} {SCRIPT}{'x' * 200}" for n in range(20)], reply=arabic)
    Path("rules.txt").write_text(SCRIPT)
    classes = [SCRIPT, *(f"class {n}" for n in range(40))]
    dealt = begin(items=items, text="text,reply", classes=classes, guidelines="rules.txt")
    requests = []
    tab.on("request", lambda request: requests.append(request.url))
    with serve() as address:
        go(tab, address)
        go(other := tab.context.new_page(), address)
        press(tab, "g", "1")
        other.wait_for_selector('#count:text-is("1 of 20")')
        press(other, "/", *"ss 39", "Enter")
        assert tab.inner_text("body").count(SCRIPT) == 3
        assert tab.locator("body script, img, b").count() == 0
        assert tab.locator("#item h2").all_inner_texts() == ["text", "reply"]
        assert tab.locator(".text:dir(rtl)").inner_text().strip() == arabic.strip()
        assert tab.evaluate("Math.max(main.scrollWidth, document.body.scrollWidth)") <= 360
    assert all(url.startswith(address.partition("?")[0]) for url in requests)
    assert in_order(dealt[:3]) == [SCRIPT, "class 39", None]


def test_one_person_goes_from_texts_to_a_training_file(serve, tab):
    start(items=ITEMS[:100], assign=A, budget="€6", strategy="single")
    with serve() as address:
        go(tab, address)
        for number in 1, 2:
            tab.wait_for_selector(f'#who:has-text("round {number}")')
            while (text := tab.inner_text("#item .text")) in GOLD:
                tab.keyboard.press(str(NAMES.index(GOLD[text]) + 1))
            tab.wait_for_selector("text=Write the training file")
            assert f"€{3 * number}.00 is spent" in tab.inner_text("#item")
            tab.keyboard.press("n")
        tab.keyboard.press("w")
        tab.wait_for_selector("text=Merged the labels of 60 items")
    train = pd.read_json("p/train.jsonl", lines=True)
    assert len(train) == 60 and (train["label"] == train["text"].map(GOLD)).all()


def test_only_an_adjudicator_sees_what_others_said(serve, tab):
    start(items=ITEMS[:20], assign=[A, B], strategy="adjudicate")
    fill(f"p/rounds/1/{B}.xlsx", accuracy=0.5)
    with serve(as_=A.upper()) as address:
        rows = post(address, "state").json()["rows"]
    assert len(rows) == 20 and not any(name in json.dumps(rows) for name in ("neutral", B))
    fill(f"p/rounds/1/{A}.xlsx")
    dealt = labelplan.next("p").table
    drop_sheets()
    with serve(as_="adjudicator") as address:
        go(tab, address)
        assert tab.inner_text(".note") == f"Earlier labels: {dealt['earlier_labels'][0]}"
        press(tab, "3", "s")
    assert labelplan.status("p").spent == 4.25
    merged = labelplan.merge("p").table.set_index("item").loc[dealt["item"][0]]
    assert (merged["label"], merged["source"]) == ("neutral", "gold")


def test_strangers_and_wrong_answers_are_refused(serve):
    items = begin(assign=[A, B])
    with serve(as_=A) as address:
        own, *_ = post(address, "state").json()["rows"]
        good = {"row": own["row"], "item": items[0], "values": ["neutral"]}
        port, before = httpx2.URL(address).port, Path("p/record.jsonl").read_bytes()
        bare = address.partition("?")[0]
        assert httpx2.get(bare, trust_env=False).status_code == 403
        for reply in (
            post(bare, "answer", good),
            post(f"{address}é", "answer", good),
            post(address, "answer", good, Host=f"other.example:{port}"),
            post(address, "answer", good, Origin="http://other.example"),
            post(address, "state", Origin="null"),
        ):
            assert reply.status_code == 403
        others = next(n for n in range(1, 41) if f"1-{n}" != own["row"])
        for wrong in {"values": ["x"]}, {"values": []}, {"row": f"1-{others}"}, {"seconds": -1}:
            assert post(address, "answer", good | wrong).status_code == 400
        assert Path("p/record.jsonl").read_bytes() == before
        assert "in use" in run(f"label p --as {A} --port {port}", 2).stderr

        for _ in range(2):
            with Path("p/record.jsonl").open("a") as record:
                record.write('{"event": "answer", "ro')  # as a crash leaves it
            assert post(address, "answer", good, Host=f"localhost:{port}").is_success
    assert labelplan.status("p").spent == 0.1
    assert f'"{A}", "{B}"' in run("label p", 2).stderr
    assert "nobody called" in run("label p --as someone", 2).stderr
    assert "not a project" in run("label elsewhere", 2).stderr


def test_a_skipped_item_is_not_dealt_again_and_an_undo_spares_a_workbook(serve):
    start(items=ITEMS[:40], assign=A, budget=4, strategy="single")
    with serve() as address:
        rows = post(address, "state").json()["rows"]
        label = GOLD[rows[0]["texts"][0][1]]
        post(address, "answer", rows[0] | {"values": [label]})
        fill(f"p/rounds/1/{A}.xlsx", rows=17)
        post(address, "state")  # which records the workbook's first row as a copy
        post(address, "answer", rows[0] | {"action": "undo"})
        for row in rows[17:]:
            post(address, "answer", row | {"action": "skip"})
    status = labelplan.status("p")
    assert (status.spent, status.outstanding, status.pool) == (1.7, 0, 20)
    assert "skipped 3 rows" in status.reading.warnings[0]
    assert in_order([rows[0]["item"]]) == [label]
