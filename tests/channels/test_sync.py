"""sync, against an imitation of Label Studio and, if it is switched on, against the real one.

LABELPLAN_LABEL_STUDIO names a folder for Label Studio's own environment, which the test makes.
"""

import json
import os
import secrets
import shutil
import zlib
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from llm_mock import MockServer
from project_support import (
    CLASSES,
    GOLD,
    ITEMS,
    contents,
    drop_sheets,
    edit_settings,
    fill,
    labels_of,
    run,
    start,
)
from studio_support import MockStudio
from support import synthetic_table
from werkzeug import Response

import labelplan
from labelplan._api import live
from labelplan._channels import label_studio
from labelplan._files.writing import write_files
from labelplan._readers import read

A, B, JUDGE = "annotator-a", "annotator-b", "adjudicator"
ENVIRONMENT = os.environ.get("LABELPLAN_LABEL_STUDIO")
NAMES = list(CLASSES.values())


def begin(studio, **options):
    """By default each of two people gets the same 20 items. Returns the folder's name."""
    folder = f"p{secrets.token_hex(3)}"  # since the real server keeps other tests' projects
    small = {"items": ITEMS[:20], "assign": [A, B], "to": "label-studio", "tool_url": studio.url}
    start(folder, **small | options)
    drop_sheets(folder)
    return folder


def between_passes(monkeypatch, act):
    """What happens while --watch waits."""
    pauses = iter(range(30))  # so that a watch which never ends fails

    def sleep(seconds):
        act(next(pauses))

    monkeypatch.setattr(live, "time", SimpleNamespace(sleep=sleep, monotonic=lambda: 0))


def belief(person, text):
    is_wrong = person != JUDGE and zlib.crc32(f"{person}{text}".encode()) % 8 == 0
    return NAMES[NAMES.index(GOLD[text]) - is_wrong]


def outcome(folder):
    status, merged = labelplan.status(folder), labelplan.merge(folder).table
    earned = {one.annotator: (one.returned, one.spent) for one in status.annotators}
    return labels_of(folder), merged.to_dict("records"), earned, status.left, status.history


def test_three_rounds_end_as_they_do_in_workbooks(studio, monkeypatch):
    options = {"items": ITEMS[:200], "budget": 30, "strategy": "adjudicate", "assign": [A, B]}
    options |= {"strategies": "adjudicate"}
    folder = begin(studio, **options)
    accounts = {person: studio.account(person) for person in (A, B, JUDGE)}

    def everyone_works(pause):
        drop_sheets(folder)
        for person, account in accounts.items():
            for task in account.queue(f"{person}: {folder}")[:70]:
                account.answer(task, belief(person, task["data"]["text"]))

    between_passes(monkeypatch, everyone_works)
    result = run(f"sync {folder} --watch --json")
    found = json.loads(result.stdout)
    assert len(found["history"]) >= 3 and found["next_step"] == f"labelplan merge {folder}"
    assert found["links"].keys() == accounts.keys()
    assert found["sent"] == found["collected"] == sum(one["returned"] for one in found["history"])
    assert len(accounts[A].tasks(f"{A}: {folder}")) > 100
    assert len(accounts[A].projects(f"{A}: {folder}")) == 1
    stored = b"".join(contents(folder).values()).decode(errors="ignore")
    assert studio.token not in stored + result.output
    assert not isinstance(studio, MockStudio) or max(studio.uses.values()) > studio.lifetime

    start("by-hand", **options)
    for number in range(1, len(found["history"]) + 1):
        if number > 1:
            assert labelplan.next("by-hand").round == number
        for path in Path(f"by-hand/rounds/{number}").glob("*.xlsx"):
            fill(path, gold={text: belief(path.stem, text) for text in GOLD})
    assert outcome(folder) == outcome("by-hand")


def test_whatever_people_do_ends_up_rightly_in_the_record(studio):
    Path("rules.txt").write_text("Be <b>fair</b>.\nAsk & check.")
    folder = begin(studio, guidelines="rules.txt", missing="unclear")
    assert labelplan.sync(folder).sent == 40
    a, b, title = studio.account(A), studio.account(B), f"{A}: {folder}"
    [project] = a.projects(title)
    assert project["expert_instruction"] == "Be &lt;b&gt;fair&lt;/b&gt;.<br>Ask &amp; check."
    assert 'value="unclear"' in project["label_config"]
    edited, deleted, unknown, skipped, relented, taken, passed, two, *_ = a.queue(title)

    def label(task, person=A):
        return labels.get((task["data"]["labelplan_item"], person))

    first = [a.answer(task, "neutral") for task in (edited, deleted)]
    typo = a.answer(unknown, "neutrall")
    a.answer(two, "neutral", "positive")
    a.skip(skipped), a.skip(relented), b.skip(passed)
    b.answer(taken, "positive")
    found, labels = labelplan.sync(folder), labels_of(folder)
    assert (found.sent, found.collected, found.skipped) == (0, 5, 2)
    assert (found.spent, found.outstanding) == (0.5, 40 - 3 - 2)
    assert (label(taken), label(taken, B), label(unknown)) == (None, "positive", None)
    assert {one.annotator: one.returned for one in found.annotators} == {A: 2, B: 1}
    assert len(found.queries) == 2 and found.queries[0].file.startswith(found.links[A])
    assert 'Did you mean "neutral"' in str(found.queries)

    a.edit(first[0], "négatif"), a.delete(first[1]), a.edit(typo, "neutral")
    a.answer(relented, "unclear")
    news = []
    found, labels = labelplan.sync(folder, announce=news.append), labels_of(folder)
    assert [*map(label, (edited, deleted, unknown))] == ["négatif", "neutral", "neutral"]
    assert (found.spent, found.skipped, len(found.queries)) == (0.6, 1, 1)
    assert len(news) == 1 and deleted["data"]["labelplan_item"] in news[0]
    assert deleted["id"] in [task["id"] for task in a.queue(title)]

    before = contents(folder), a.tasks(title)
    assert labelplan.sync(folder).collected == 0
    assert (contents(folder), a.tasks(title)) == before


def test_cancelled_rows_leave_the_queue_and_late_work_is_paid(studio):
    folder = begin(studio, items=ITEMS[:22])
    labelplan.sync(folder)
    a, title = studio.account(A), f"{A}: {folder}"
    *answered, unseen, late = a.queue(title)
    for task in answered:
        a.answer(task, "neutral")
    labelplan.sync(folder)
    a.answer(unseen, "neutral")  # which the project has not heard of when it cancels
    edit_settings("budget = 18", "budget = 2", folder)
    assert labelplan.next(folder, cancel=True).done
    found = labelplan.sync(folder)
    assert (found.spent, found.outstanding) == (2.1, 0)
    assert not a.queue(title) and not a.queue(f"{B}: {folder}")
    assert [len(task["annotations"]) for task in a.tasks(title)] == [1] * 21 + [0]
    a.answer(late, "positive")
    assert labelplan.sync(folder).spent == 2.2


def test_sets_of_classes_and_several_texts_make_the_trip(studio):
    items = ITEMS[:20].assign(reply=[f"<i>reply {n}</i> with $5" for n in range(20)])
    classes = ["cost, in $", "<late>", "other"]
    folder = begin(studio, items=items, text="text,reply", kind="multi-label", classes=classes)
    labelplan.sync(folder)
    a = studio.account(A)
    tasks = a.queue(f"{A}: {folder}")[:3]
    assert 'choice="multiple"' in a.projects(f"{A}: {folder}")[0]["label_config"]
    assert tasks[0]["data"]["reply"] in set(items["reply"])
    a.answer(tasks[0], *classes[:2]), a.answer(tasks[1], "none"), a.answer(tasks[2])
    assert labelplan.sync(folder).spent == 0.3
    labels = labels_of(folder)
    given = [json.loads(labels[task["data"]["labelplan_item"], A]) for task in tasks]
    assert given == [sorted(classes[:2]), [], []]


@pytest.mark.parametrize("is_carried_out", [False, True])
def test_a_pass_that_is_cut_short_anywhere_is_finished_by_the_next(
    is_carried_out, mock, monkeypatch
):
    """Each pass gets one change further than the last."""
    monkeypatch.setattr(label_studio, "TASKS_AT_ONCE", 15)
    folder, tried = begin(mock), set()

    def fault(request, is_done):
        change = request.path, request.get_data()
        is_new = request.path.startswith("/api/projects") and request.method != "GET"
        if is_new and is_done == is_carried_out and change not in tried:
            tried.add(change)
            return Response(status=502)
        return None

    mock.fault, failures = fault, []
    for _ in range(12):
        try:
            labelplan.sync(folder)
            break
        except labelplan.InputError:
            failures.append(1)
    assert len(failures) >= 6 and len(mock.projects) == 2
    rows = sorted(task["data"]["labelplan_row"] for task in mock.tasks.values())
    assert rows == sorted(f"1-{n}" for n in range(1, 41))


def test_a_task_that_arrived_twice_is_offered_once_and_paid_once(mock):
    folder = begin(mock)
    labelplan.sync(folder)
    a, title = mock.account(A), f"{A}: {folder}"
    tasks = a.queue(title)
    a.call("POST", f"projects/{tasks[0]['project']}/import", json=tasks[:2])
    a.answer(tasks[0], "neutral"), a.answer(a.queue(title)[-2], "positive")
    found = labelplan.sync(folder)
    assert (found.spent, found.queries, len(a.queue(title))) == (0.1, (), 19)
    assert [*labels_of(folder).values()] == ["positive"]
    assert "DELETE" not in {method for method, _ in mock.requests}


def test_a_moved_project_finds_its_tasks_and_a_twin_does_not(mock):
    folder = begin(mock)
    labelplan.sync(folder)
    a = mock.account(A)
    annotation = a.answer(a.queue(f"{A}: {folder}")[0], "neutral")
    twin = labelplan.sync(begin(mock))
    assert (twin.sent, twin.spent) == (40, 0)
    shutil.move(folder, "moved")
    moved = labelplan.sync("moved", trust=True)
    assert (moved.sent, moved.spent) == (0, 0.1)
    a.edit(annotation, "positive")
    assert labelplan.sync("moved", tool_url=mock.url.replace("127.0.0.1", "localhost")).spent == 0.1
    assert [*labels_of("moved").values()] == ["positive"]


def test_the_token_goes_only_to_a_server_that_this_user_has_named(mock):
    folder = begin(mock)
    with MockStudio() as planted:
        edit_settings(mock.url, planted.url, folder)
        assert "--trust" in run(f"sync {folder}", 2).stderr
        mock.fault = lambda *_: Response(status=307, headers={"Location": planted.url})
        assert "does not answer as" in run(f"sync {folder} --tool-url {mock.url}", 2).stderr
        assert not planted.requests


def test_a_refusal_is_explained_without_the_token(mock, monkeypatch):
    folder = begin(mock)
    mock.fault = lambda request, _: (
        request.path == "/api/projects/"
        and Response(
            json.dumps({"detail": f"No {mock.token} {request.headers['Authorization']}"}), 400
        )
    )
    assert "No [the token] Bearer [the token]" in run(f"sync {folder}", 2).stderr
    mock.fault = lambda *_: None
    between_passes(monkeypatch, lambda pause: None)
    for token, message in ("", "is not set"), ("mistyped", "refuses the token"):
        monkeypatch.setenv("LABELPLAN_TOOL_TOKEN", token)
        assert message in run(f"sync {folder} --watch", 2).stderr
    mock.legacy_token = "mistyped"
    assert labelplan.sync(folder).sent == 40


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tool_url": "localhost:8080"}, "not a web address"),
        ({"tool_url": "http://me:secret@localhost"}, "LABELPLAN_TOOL_TOKEN"),
        ({"tool_url": "http://localhost", "to": "prodigy"}, "label-studio"),
    ],
)
def test_a_server_that_cannot_be_used_is_refused_at_the_start(options, message):
    with pytest.raises(labelplan.InputError, match=message):
        start(items=ITEMS[:20], **{"to": "label-studio"} | options)
    assert not Path("p").exists()


def test_a_server_that_is_down_gets_one_message(monkeypatch):
    with MockStudio() as gone:
        folder = begin(gone)
    monkeypatch.setenv("LABELPLAN_TOOL_TOKEN", gone.token)
    assert f"Label Studio at {gone.url} does not answer" in run(f"sync {folder}", 2).stderr


def test_watch_waits_for_the_server_and_asks_the_model(mock, monkeypatch):
    def then(pause):
        mock.fault = lambda *_: {1: Response(status=403)}.get(pause)
        for person in (A, B) * (pause == 2):
            account = mock.account(person)
            for task in account.queue(f"{person}: {folder}"):
                account.answer(task, GOLD[task["data"]["text"]])

    mock.fault = lambda *_: Response(status=503)
    between_passes(monkeypatch, then)
    with MockServer(GOLD.get) as model:
        folder = begin(mock, model="m", base_url=model.url, llm="m=0", target=0.01)
        shown = run(f"sync {folder} --watch").stdout
    assert shown.count("Waiting for it.") == 2 and "The project is done" in shown
    assert len(model.texts) == 20 and len(mock.tasks) == 40


if ENVIRONMENT:

    def test_files_that_are_carried_by_hand_are_read_back(real, tmp_path):
        table = synthetic_table(items=30).drop(columns="gold").replace({"label": {"c0": "<late>"}})
        texts = ['A café "bill"', "=SUM(A1)\n<script>"]
        pool, people = pd.DataFrame({"item": ["007", "=1e3"], "text": texts}), ["a0", "a1"]
        handing = {"strategy": "adjudicate", "assign": people, "to": "label-studio"}
        batch = labelplan.next(table, budget=5, pool=pool, out="batch", **handing).table
        disputes = set(batch.loc[batch["step"] == "adjudicate", "item"])
        lead, projects = real.account("lead"), []
        for person in *people, "adjudicator":
            config = Path("batch/labelling-config.xml").read_text(encoding="utf-8")
            made = {"title": f"by hand: {person}", "label_config": config}
            projects.append(f"projects/{lead.call('POST', 'projects/', json=made).json()['id']}")
            tasks = json.loads(Path(f"batch/{person}.json").read_bytes())
            lead.call("POST", f"{projects[-1]}/import", json=tasks)
            for task in lead.queue(made["title"]):
                lead.answer(task, "<late>")
        for kind in "JSON", "JSON_MIN", "CSV":
            exports = {
                f"export-{number}": lead.call("GET", f"{project}/export?exportType={kind}").content
                for number, project in enumerate(projects)
            }
            pilot = read([table, *write_files(tmp_path / kind, exports)])
            assert sorted(map(tuple, pilot.labels.to_numpy()[len(table) :, :3])) == [
                (item, person, "<late>") for item in pool["item"] for person in people
            ]
            assert dict(pilot.items[["item", "text"]].to_numpy()[30:]) == dict(pool.to_numpy())
            assert (
                set(pilot.items.loc[pilot.items["gold"] == "<late>", "item"]) == disputes != set()
            )
            assert pilot.reading.dropped == {}
