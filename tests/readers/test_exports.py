"""Exports as they vary beyond the samples, and the tasks that are refused."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from labelplan._core.errors import InputError
from labelplan._readers import ReadOptions, read

SAMPLES = Path(__file__).resolve().parents[1] / "samples"


@pytest.fixture
def export(tmp_path):
    def read_export(*, label=None, **files):
        for stem, content in files.items():
            (tmp_path / stem).write_text(
                content if isinstance(content, str) else json.dumps(content)
            )
        return read([tmp_path / stem for stem in files], ReadOptions(label=label))

    return read_export


def labels(pilot):
    return [" ".join(row) for row in pilot.labels.to_numpy()[:, :3]]


def task(id, text, value, time="2024-03-04", **fields):
    result = [
        {"from_name": "q", "value": {"choices": [value]} if isinstance(value, str) else value}
    ]
    annotation = {"completed_by": 1, "result": result, "updated_at": time} | fields
    return {"id": id, "data": {"text": text}, "annotations": [annotation]}


def test_separate_projects_without_a_shared_id_are_joined_by_text(export):
    kim = [task(1, "hi", "x"), task(2, "ho", "y")]
    lee = [task(8, "ho", "x", "2024-03-05"), task(9, "hi", "x", "2024-03-05")]
    pilot = export(kim=kim, lee=lee, adjudicator=[task(1, "ho", "y", "2024-03-06")])
    assert labels(pilot) == ["1 kim x", "2 kim y", "2 lee x", "1 lee x"]
    assert list(pilot.items["gold"]) == ["", "y"]


def test_two_snapshots_of_a_project_are_not_two_people(export):
    pilot = export(monday=[task(1, "hi", "x")], friday=[task(1, "hi", "x"), task(2, "ho", "y")])
    assert (labels(pilot), pilot.reading.dropped) == (["1 1 x", "2 1 y"], {"exact repeat": 1})


def test_texts_imported_twice_are_reported(export):
    pilot = export(a=[task(1, "hi", "x"), task(2, "hi", "y", completed_by=2)])
    assert "repeat another item's text" in pilot.reading.warnings[0]


@pytest.mark.parametrize(
    ("value", "label"), [({"taxonomy": [["a", "b"]]}, "a > b"), ({"rating": 4}, "4")]
)
def test_other_single_choice_controls(export, value, label):
    assert labels(export(a=[task(1, "hi", value)])) == [f"1 1 {label}"]


def test_fix_without_its_history_is_reported(export):
    pilot = export(a=[task(1, "hi", "x", last_action="fixed_and_accepted")])
    assert (pilot.items["gold"][0], "first answer" in pilot.reading.warnings[0]) == ("x", True)


def test_question_beside_spans_is_chosen(export):
    mixed = task(1, "hi", "x")
    mixed["annotations"][0]["result"].append({"from_name": "ner", "value": {"start": 0}})
    assert labels(export(a=[mixed])) == ["1 1 x"]
    with pytest.raises(InputError, match="span annotation"):
        export(a=[mixed], label="ner")


SPAN = {"start": 0, "end": 2}


@pytest.mark.parametrize(
    ("records", "kind"),
    [
        ([task(1, "hi", SPAN | {"startOffset": 0, "labels": ["PER"]})], "span"),
        ([task(1, "hi", {"x": 1, "rectanglelabels": ["cat"]})], "image region"),
        ([task(1, "hi", {"text": ["a summary"]})], "free-text"),
        ([task(id, "hi", {"choices": ["x", "y"]}) for id in range(3)], "multi-label"),
        (
            [{"_input_hash": 1, "_view_id": "ner_manual", "answer": "accept", "spans": [SPAN]}],
            "span",
        ),
        ([{"id": 1, "text": "hi", "label": [[0, 2]], "Comments": []}], "span"),
        (
            [{"id": 1, "_server_id": "s", "q.responses": [[SPAN]], "q.responses.users": ["u"]}],
            "span",
        ),
    ],
)
def test_other_kinds_of_task_are_refused_by_name(export, records, kind):
    with pytest.raises(InputError, match=f"holds {kind}"):
        export(a=records)


def test_damaged_export_is_refused(export):
    with pytest.raises(InputError, match="looks like a label-studio export"):
        export(a=[task(1, "hi", "x", result=5)])


def test_archive_with_bytes_missing_is_refused(tmp_path):
    content = (SAMPLES / "doccano_zip" / "export.zip").read_bytes()
    (tmp_path / "export.zip").write_bytes(content[:2000] + content[2012:])
    with pytest.raises(InputError, match="cannot be unpacked"):
        read(tmp_path / "export.zip")


def test_binary_prodigy_labels_are_separate_questions(export):
    line = {"_input_hash": 1, "text": "hi", "_session_id": "s", "_view_id": "classification"}
    lines = [line | {"label": "A", "answer": "reject"}, line | {"label": "B", "answer": "accept"}]
    assert labels(export(a=lines, label="A")) == ["1 s reject"]
    with pytest.raises(InputError, match="several questions"):
        export(a=lines)


def test_prodigy_review_with_its_source_counts_each_label_once(export):
    review = json.loads((SAMPLES / "prodigy_review" / "final.jsonl").read_text().splitlines()[0])
    pilot = export(final=[review], source=review["versions"])
    assert (pilot.reading.kept, pilot.reading.dropped) == (3, {"exact repeat": 1})


@pytest.mark.parametrize("name", ["argilla_flat", "argilla_json"])
def test_argilla_through_pandas(tmp_path, name):
    path, options = SAMPLES / name / "records.json", ReadOptions(label="topic")
    frame = pd.DataFrame(json.loads(path.read_text(encoding="utf-8")))
    frame.to_csv(tmp_path / "records.csv")
    expected = labels(read(path, options))
    assert (
        labels(read(frame, options)) == labels(read(tmp_path / "records.csv", options)) == expected
    )


def test_doccano_csv_files(export):
    header = "id,text,label,Comments\n"
    pilot = export(
        kim=header + "1,hi,C#,\n2,ho,C##Go,\n3,ha,Go#C,\n", lee=header + "1,hi,Go,\n2,ho,,\n"
    )
    assert labels(pilot) == ["1 kim C#", "1 lee Go"]
    assert pilot.reading.dropped == {"several labels in one answer": 2}


@pytest.mark.parametrize(
    ("columns", "cells"),
    [
        ("Answer.kind", "big_cat"),
        ("Answer.big_cat.on,Answer.dog.on", "true,false"),
        ("Answer.kind.big_cat,Answer.kind.dog", "TRUE,FALSE"),
        ("Answer.taskAnswers", '"[{""kind"": {""label"": ""big_cat""}}]"'),
    ],
)
def test_mturk_templates_for_images(export, columns, cells):
    rows = f"H1,W1,a.png,b.png,{cells}\nH2,W2,a.png,b.png,{cells}\n"
    pilot = export(a=f"HITId,WorkerId,Input.image1,Input.image2,{columns}\n{rows}")
    assert [label.split()[1:] for label in labels(pilot)] == [["W1", "big_cat"], ["W2", "big_cat"]]
    assert list(pilot.items["text"]) == [""]


def test_toloka_without_task_ids_shares_a_pages_time_and_reward(export):
    names = ("assignment_id", "worker_id", "status", "started", "submitted", "reward")
    header = "\t".join(["INPUT:text", "OUTPUT:q", *(f"ASSIGNMENT:{name}" for name in names)])
    page = "p\tw\tApproved.\t2024-03-04T09:00:00\t2024-03-04T09:00:20\t0.1"
    pilot = export(a=f"{header}\nhi\t0\t{page}\nho\t1\t{page}\n")
    assert labels(pilot) == ["0 w 0", "1 w 1"]
    assert (pilot.reading.median_seconds, pilot.reading.median_reward) == (10, 0.05)


def test_row_added_to_an_export_by_hand_is_counted(export):
    header, rest = (
        (SAMPLES / "mturk" / "batch_results.csv").read_text(encoding="utf-8").split("\n", 1)
    )
    pilot = export(a=f"{header}\n,,,,,(USD)\n{rest}".encode("ascii", "ignore").decode())
    assert (pilot.items["item"][0], pilot.reading.dropped["no item id"]) == ("t01", 1)


def test_sagemaker_needs_the_workers_responses_in_step(tmp_path):
    job = shutil.copytree(SAMPLES / "sagemaker", tmp_path / "job")
    manifest = job / "manifests" / "output" / "output.manifest"
    with pytest.raises(InputError, match="only consolidated labels"):
        read(manifest)
    manifest.write_bytes(manifest.read_bytes().split(b"\n", 1)[1])
    with pytest.raises(InputError, match="do not match the lines"):
        read(job)
