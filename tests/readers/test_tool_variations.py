"""Synthetic exports with what tools write besides one plain answer by one known person."""

import json

import pandas as pd
import pytest

from labelplan._core.errors import InputError
from labelplan._readers import ReadOptions, read

CLASSES = ["pos", "neg", "mixed"]


@pytest.fixture
def export(tmp_path):
    def read_export(files, **options):
        files = files if isinstance(files, dict) else {"export": files}
        for name, content in files.items():
            table = isinstance(content, pd.DataFrame)
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(
                content.to_csv(index=False) if table else json.dumps(content)
            )
        return read([tmp_path / name for name in files], ReadOptions(**options))

    return read_export


def labels(pilot):
    return [" ".join(row) for row in pilot.labels[["item", "annotator", "label"]].to_numpy()]


def people(pilot):
    return pilot.labels["annotator"].value_counts().to_dict()


def warned(pilot):
    return " ".join(pilot.reading.warnings)


def suggestions(export, files):
    with pytest.raises(InputError) as refusal:
        export(files)
    return refusal.value.suggestions


# Label Studio


def result(value, question="q"):
    value = {"choices": [value]} if isinstance(value, str) else value
    return [{"from_name": question, "value": value}]


def annotation(value, question="q", **more):
    return {"completed_by": 1, "result": result(value, question), "lead_time": 3} | more


def task(*annotations, id=1, **more):
    return {"id": id, "data": {"text": f"text {id}"}, "annotations": annotations} | more


def row(id, annotator=1, **more):
    return {"id": id, **more, "annotator": annotator, "annotation_id": 5} | {
        "lead_time": more.get("lead_time", 3)
    }


@pytest.mark.parametrize(
    "marks",
    [
        {"parent_prediction": 4, "lead_time": None},
        {"parent_prediction": 4, "lead_time": 0},
        {"last_action": "prediction"},
        {"parent_annotation": 4, "lead_time": None},
    ],
)
def test_bulk_action_does_not_replace_the_answer_of_whoever_ran_it(export, marks):
    pilot = export([task(annotation("pos"), annotation("neg", **marks))])
    assert (labels(pilot)[0], pilot.reading.kept) == ("1 1 pos", 1)
    assert "changed answer" not in pilot.reading.dropped


def test_prediction_that_a_person_submitted_is_theirs(export):
    assert labels(export([task(annotation("pos", parent_prediction=4))])) == ["1 1 pos"]


def test_flat_export_shows_a_conversion_by_its_untimed_repeats(export):
    untimed = [
        row(id, who, text=f"t{id}", q="neg", lead_time=None) for id, who in [(1, 1), (2, 1), (2, 7)]
    ]
    pilot = export([row(1, text="t1", q="pos"), *untimed])
    assert labels(pilot) == ["1 1 pos", "2 7 neg", "1 llm:model neg", "2 llm:model neg"]
    assert "took no time" in warned(pilot)


PREDICTION = {"id": 4, "model_version": "v2", "result": result("neg")}


@pytest.mark.parametrize(
    ("predictions", "more", "model"),
    [
        ([PREDICTION], {}, "llm:v2"),
        ([4], {"prediction": PREDICTION}, "llm:v2"),
        ([4], {}, "llm:model"),
    ],
)
def test_converted_prediction_is_the_models_one_answer(export, predictions, more, model):
    converted = annotation("neg", parent_prediction=4, lead_time=None, **more)
    pilot = export([task(annotation("pos"), converted, predictions=predictions)])
    assert (labels(pilot), pilot.reading.dropped) == (["1 1 pos", f"1 {model} neg"], {})


@pytest.mark.parametrize(
    "given", [result({"start": 0}), result({"choices": ["a", "b"]}), result("a", "other"), {}, [5]]
)
def test_prediction_without_one_class_is_only_counted(export, given):
    pilot = export([task(annotation("pos"), predictions=[{"result": given}] * 3)])
    assert (labels(pilot), pilot.reading.dropped) == (["1 1 pos"], {"model output": 3})


def test_export_of_predictions_alone_joins_peoples_labels(export):
    table = pd.DataFrame({"item": [1], "annotator": ["kim"], "label": ["pos"]})
    pilot = export({"people": table, "model": [task(predictions=[PREDICTION])]})
    assert labels(pilot) == ["1 kim pos", "1 llm:v2 neg"]


def test_prediction_in_a_returned_batch_is_neither_the_persons_nor_gold(export):
    sent = {"labelplan_item": "i", "labelplan_annotator": "kim", "labelplan_step": "adjudicate"}
    pilot = export([task(annotation("pos"), data=sent, predictions=[PREDICTION])])
    assert (labels(pilot), list(pilot.items["gold"])) == (["i llm:v2 neg"], ["pos"])


@pytest.mark.parametrize("marks", [{"last_action": "rejected"}, {"reviews": [{"accepted": False}]}])
def test_rejection_without_an_accepted_answer_is_reported(export, marks):
    accepted = annotation("pos", completed_by=2, last_action="accepted")
    pilot = export([task(annotation("neg", **marks)), task(accepted, id=2)])
    assert "rejected 1 of the 2" in warned(pilot)
    assert list(pilot.items["gold"]) == ["", "pos"]
    assert warned(export([task(annotation("neg", **marks), accepted)])) == ""


def test_answer_changed_after_its_review_is_not_gold(export):
    changed = annotation("neg", last_action="updated", reviews=[{"accepted": True}])
    assert list(export([task(changed)]).items["gold"]) == [""]


HISTORY = [  # newest first
    {"action": action, "result": result(label), "created_at": f"2024-03-0{day}"}
    for action, label, day in [
        ("fixed_and_accepted", "pos", 3),
        ("updated", "neg", 2),
        ("submitted", "mixed", 1),
    ]
]


@pytest.mark.parametrize(
    "content",
    [
        [task(annotation("pos", history=HISTORY))],
        pd.DataFrame([row(1, text="a", q="pos", history=json.dumps(HISTORY))]),
    ],
)
def test_history_gives_the_answer_before_the_reviewers_fix(export, content):
    pilot = export(content)
    assert (labels(pilot), list(pilot.items["gold"])) == (["1 1 neg"], ["pos"])


@pytest.mark.parametrize(
    "content",
    [
        [
            task(annotation({"choices": [["mood", "pos"]]})),
            task(annotation({"choices": [["x"]]}), id=2),
        ],
        [row(1, text="a", q=["mood", "pos"]), row(2, text="b", q=["x"])],
        pd.DataFrame([row(1, text="a", q='["mood", "pos"]'), row(2, text="b", q='["x"]')]),
    ],
)
def test_nested_choice_is_a_path(export, content):
    assert labels(export(content)) == ["1 1 mood > pos", "2 1 x"]


SPAN = {"start": 0, "end": 2}


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        ([task(annotation(SPAN | {"rating": 3}))], "span"),
        ([task(annotation(SPAN | {"taxonomy": [["a"]]}))], "span"),
        ([task(annotation({"x": 1, "choices": ["a"]}))], "image region"),
        (
            [
                row(1, text="a", q=["pos", "neg"], ner=[SPAN] * 2),
                row(2, text="b", q="pos", ner=[SPAN]),
            ],
            "span",
        ),
    ],
)
def test_class_of_a_region_is_not_the_items(export, content, kind):
    with pytest.raises(InputError, match=f"holds {kind}"):
        export(content)


@pytest.mark.parametrize("name", ["/data/upload/1/{}", "s3://b/{}", "{}.wav", "A{}"])
def test_flat_exports_data_is_not_a_question(export, name):
    rows = [row(id, clip=name.format(id), q=CLASSES[id % 3]) for id in range(12)]
    assert export(pd.DataFrame(rows)).reading.columns["label"] == "q"


def test_data_before_the_id_is_not_a_question(export):
    rows = [{"site": "ab"[id % 2]} | row(id, text=f"t{id}", q=CLASSES[id % 3]) for id in range(6)]
    assert export(rows).reading.columns["label"] == "q"


def test_suggested_questions_were_tried_and_the_disputed_one_is_first(export):
    tags = json.dumps({"choices": ["x", "y"]})
    rows = [
        row(
            id, who, text=f"t{id}", lang="en", site="ab"[id % 2], tags=tags, z=CLASSES[id * who % 3]
        )
        for id in range(6)
        for who in (1, 2)
    ]
    assert suggestions(export, pd.DataFrame(rows)) == [
        {"label": "z"},
        {"label": "tags", "kind": "multi-label"},
        {"label": "site"},
        {"label": "lang"},
    ]


def test_missing_codes_apply_to_exports(export):
    pilot = export([task(annotation("pos")), task(annotation("unsure"), id=2)], missing=("unsure",))
    assert (labels(pilot), sum(pilot.reading.dropped.values())) == (["1 1 pos"], 1)


# A file for each person


def install(number, data, question="q", time="2024-03-0{}"):
    """Twelve items in the install's own order and ids, all by its user 1."""
    return [
        task(
            annotation(CLASSES[item % (2 + number)], question, updated_at=time.format(number + 1)),
            id=(item + 5 * number) % 12,
            data=data(item),
        )
        for item in range(12)
    ]


def assert_two_people(pilot):
    assert (len(pilot.items), people(pilot)) == (12, {"kim": 12, "lee": 12})
    assert (pilot.labels.groupby("item")["label"].nunique() == 1).sum() == 4


@pytest.mark.parametrize("time", ["2024-03-0{}", "2024-03-01", ""])
def test_uploads_to_separate_installs_are_matched_by_name(export, time):
    kim = install(0, lambda item: {"image": f"/data/upload/1/{item:08x}-p{item}.png"}, time=time)
    lee = install(
        1, lambda item: {"image": f"http://h/data/upload/4/a{item:07x}-p{item}.png"}, time=time
    )
    assert_two_people(export({"kim": kim, "lee": lee}))


def test_installs_with_few_items_in_common_are_two_people(export):
    kim = install(0, lambda item: {"text": f"t{item}"})
    lee = install(1, lambda item: {"text": f"t{item + 11}"})
    pilot = export({"kim": kim, "lee": lee})
    assert (len(pilot.items), people(pilot)) == (23, {"kim": 12, "lee": 12})
    later = [one | {"id": one["id"] + 12} for one in lee]
    assert people(export({"kim": kim, "later": later})) == {"1": 24}


def test_installs_may_name_the_text_and_the_question_differently(export):
    kim = install(0, lambda item: {"text": f"t{item}"}, "mood")
    lee = install(1, lambda item: {"sentence": f"t{item}"}, "label")
    assert_two_people(export({"kim": kim, "lee": lee}))


def test_yes_or_no_questions_in_separate_files_stay_apart(export):
    files = {
        name: [task(annotation("yes", name)), task(annotation("no", name), id=2)]
        for name in ("spam", "urgent")
    }
    assert suggestions(export, files) == [{"label": "spam"}, {"label": "urgent"}]


def test_field_that_joins_installs_is_suggested(export):
    files = {
        "kim": install(0, lambda item: {"url": f"a/{item}.png", "shot": f"s{item}"}),
        "lee": install(1, lambda item: {"url": f"b/{item}.png", "shot": f"s{item}"}),
    }
    assert suggestions(export, files) == [{"item": "shot"}, {"item": "url"}]
    assert_two_people(export(files, item="shot"))


def test_parent_ticked_with_its_child_is_one_answer(export):
    both = annotation({"choices": [["mood"], ["mood", "sad"]]})
    assert labels(export([task(both)])) == ["1 1 mood > sad"]


def test_models_label_in_the_data_is_not_a_question(export):
    full = [task(annotation("pos")) | {"data": {"text": "hi", "gpt4_label": "pos"}}]
    flat = pd.DataFrame([row(1, text="hi", q="pos", gpt4_label="pos")])
    for content in (full, flat):
        assert labels(export(content)) == ["1 1 pos", "1 llm:gpt4_label pos"]


# Prodigy


def line(item, session, label="pos", **more):
    answer = {"accept": [label], "answer": "accept", "_view_id": "choice", "_timestamp": item}
    return {"text": f"text {item}", "_input_hash": item, "_session_id": session} | answer | more


def sittings(day, items=range(9), prefix=""):
    return [line(item, f"{prefix}2024-03-0{day}_09-0{item // 3}-00") for item in items]


@pytest.mark.parametrize("prefix", ["", "my-data-"])
def test_unnamed_sessions_are_one_person_until_they_repeat_each_other(export, prefix):
    kim, lee = sittings(1, prefix=prefix), sittings(2, prefix=prefix)
    assert people(export({"kim": kim, "lee": lee})) == {"kim": 9, "lee": 9}
    assert list(people(export(kim + lee)).values()) == [9, 9]


def test_choice_that_nobody_answered_is_a_models(export):
    filled = {key: value for key, value in line(1, None, "neg").items() if key != "answer"}
    assert labels(export([line(1, "s"), filled])) == ["1 s pos", "1 llm:model neg"]


def test_snapshots_of_unnamed_sessions_are_one_person(export):
    pilot = export({"monday": sittings(1, range(3)), "friday": sittings(1)})
    assert list(people(pilot).values()) == [9]


@pytest.mark.parametrize(
    ("sessions", "expected"),
    [
        ({"r-1-kim": 1, "r-2-kim": 2}, {"kim": 2}),
        ({"a-kim": 1, "a-lee": 1, "b-kim": 1, "b-lee": 2}, {"kim": 1, "lee": 2}),
        ({"a-jo-li": 1, "a-al-li": 1, "b-jo-li": 2}, {"jo-li": 2, "a-al-li": 1}),
        ({"a-k.m@x.org": 1, "b-k.m@x.org": 2}, {"k.m@x.org": 2}),
        ({"kim-me": 1, "lee-me": 1}, {"kim-me": 1, "lee-me": 1}),
        ({"kim-default": 1, "lee-default": 2}, {"kim-default": 1, "lee-default": 1}),
        ({"kim@a-b.org": 1, "lee@a-b.org": 2}, {"kim@a-b.org": 1, "lee@a-b.org": 1}),
    ],
)
def test_one_name_in_several_datasets(export, sessions, expected):
    assert people(export([line(item, name) for name, item in sessions.items()])) == expected


@pytest.mark.parametrize("view", ["choice", "blocks"])
def test_each_mention_is_an_item_with_its_target(export, view):
    spans = [SPAN, {"start": 5, "end": 6}]
    lines = [line(1, "s", spans=[one], _task_hash=one["end"], _view_id=view) for one in spans]
    items = export(lines).items[["item", "target_start", "target_end"]]
    assert items.to_numpy().tolist() == [["1/0-2", 0, 2], ["1/5-6", 5, 6]]


@pytest.mark.parametrize(("second", "tasks"), [("pos", {""}), ("high", {"pos", "high"})])
def test_each_task_on_a_text_is_an_item(export, second, tasks):
    lines = [
        line(item, session, label, _task_hash=2 * item + at, options=[{"id": label}])
        for item in range(5)
        for at, label in enumerate(["pos", second])
        for session in ("kim", "lee")
    ]
    pilot = export(lines)
    assert (len(pilot.items), people(pilot)) == (10, {"kim": 10, "lee": 10})
    assert set(pilot.items["task"]) == tasks


def test_spans_that_annotators_drew_do_not_split_an_item(export):
    more = {"_task_hash": 7, "_view_id": "blocks"}
    lines = [line(1, f"s{end}", spans=[{"start": 0, "end": end}], **more) for end in (2, 4)]
    assert labels(export(lines)) == ["1 s2 pos", "1 s4 pos"]


@pytest.mark.parametrize(
    ("stamp", "gold"),
    [
        ({}, ""),
        ({"_view_id": "review"}, ""),
        ({"_view_id": "review", "_session_id": None, "_timestamp": None}, ""),
        ({"_view_id": "review", "_timestamp": 99}, "pos"),
    ],
)
def test_only_a_review_that_someone_saw_is_gold(export, stamp, gold):
    version = line(1, "d-kim", sessions=["d-kim", "d-lee"])
    pilot = export([version | {"versions": [version]} | stamp])
    assert (pilot.items["gold"][0], pilot.reading.kept) == (gold, 2)


# MTurk and SageMaker


def hits(answers, inputs=("text",)):
    return pd.DataFrame(
        {"HITId": f"H{hit}", "WorkerId": "W", "Reward": "$0.10"}
        | {f"Input.{name}": f"{name} of hit number {hit}" for name in inputs}
        | {f"Answer.{name}": value for name, value in answers(hit).items()}
        for hit in range(18)
    )


def buttons(name, hit, classes=CLASSES):
    return {name.format(one, at): at == hit % len(classes) for at, one in enumerate(classes)}


@pytest.mark.parametrize(
    "name", ["{0}.{0}", "btn{1}.{0}", "{0}.yes", "mood_{0}.mood_{0}", "{0}.on"]
)
def test_radio_buttons_are_one_question(export, name):
    pilot = export(hits(lambda hit: buttons(name, hit)))
    assert list(pilot.labels["label"]) == CLASSES * 6


def test_two_sets_of_radio_buttons_are_two_questions(export):
    table = hits(lambda hit: buttons("{0}.{0}", hit) | buttons("{0}.{0}", hit, ["sure", "unsure"]))
    assert suggestions(export, table) == [{"label": "pos/neg/mixed"}, {"label": "sure/unsure"}]
    assert list(export(table, label="pos/neg/mixed").labels["label"]) == CLASSES * 6


def test_tick_boxes_are_not_radio_buttons(export):
    table = hits(lambda hit: {"spam.spam": hit % 2 == 0, "rude.rude": hit % 3 > 0})
    assert len(suggestions(export, table)) == 2


def test_radio_buttons_for_each_item_of_a_hit(export):
    table = hits(
        lambda hit: buttons("{0}1.{0}", hit) | buttons("{0}2.{0}", hit + 1), ("text1", "text2")
    )
    assert labels(export(table))[:2] == ["H0/1 W pos", "H0/2 W neg"]


@pytest.mark.parametrize("second", [["sure", "unsure"], [f"remark {n}" for n in range(18)]])
def test_numbered_questions_with_other_classes_are_about_one_item(export, second):
    table = hits(
        lambda hit: {"q1": CLASSES[hit % 3], "q2": second[hit % len(second)]}, ("s1", "s2")
    )
    if len(second) == 2:
        assert suggestions(export, table) == [{"label": "q1"}, {"label": "q2"}]
    else:
        assert list(export(table).labels["label"]) == CLASSES * 6


def test_naming_a_numbered_question_keeps_a_pair_together(export):
    table = hits(lambda hit: {"q1": CLASSES[hit % 3], "q2": CLASSES[hit % 2]}, ("s1", "s2"))
    split, pair = export(table), export(table, label="Answer.q2")
    assert (len(split.items), "read as two items" in warned(split)) == (36, True)
    assert (len(pair.items), pair.reading.median_reward) == (18, 0.1)


def job(tmp_path, contents, *more_lines):
    lines = [{"source": f"text {number}"} for number in range(len(contents))] + list(more_lines)
    (tmp_path / "manifests/output").mkdir(parents=True)
    (tmp_path / "manifests/output/output.manifest").write_text("\n".join(map(json.dumps, lines)))
    for number, content in enumerate(contents):
        folder = tmp_path / "annotations/worker-response/iteration-1" / str(number)
        folder.mkdir(parents=True)
        answers = [{"workerId": "w", "answerContent": content}]
        (folder / "answers.json").write_text(json.dumps({"answers": answers}))
    return read(tmp_path)


@pytest.mark.parametrize(
    "content",
    [
        lambda label: {one: {one: one == label} for one in CLASSES},
        lambda label: {one: {"on": one == label} for one in CLASSES},
        lambda label: {"mood": {one: one == label for one in CLASSES}},
    ],
)
def test_sagemaker_radio_buttons(tmp_path, content):
    assert list(job(tmp_path, list(map(content, CLASSES))).labels["label"]) == CLASSES


# Argilla


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ("['a b'\n 'c']", ["a b", "c"]),
        ("[4 5]", ["4", "5"]),
        ("array(['a', 'c'], dtype=object)", ["a", "c"]),
    ],
)
def test_argilla_csv_with_lists_as_numpy_prints_them(export, values, expected):
    record = {"id": "i", "text": "hi", "q.responses": values, "q.responses.users": "['u' 'v']"}
    pilot = export(pd.DataFrame([record | {"q.responses.status": "['submitted' 'submitted']"}]))
    assert list(pilot.labels["label"]) == expected
