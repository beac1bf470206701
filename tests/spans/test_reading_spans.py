"""Spans from every format, in code points of the text that the item keeps. All text is invented."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import labelplan
from labelplan._core.errors import InputError
from labelplan._jobs.parsing import pilot_and_pool
from labelplan._kinds.spans import Spans
from labelplan._kinds.tags import spans_in
from labelplan._readers import ReadOptions, read, read_both

SAMPLES = Path(__file__).resolve().parents[1] / "samples" / "spans"
TEXTS = [
    "😀 Mira Holt flew to Oslo .",
    "Nothing happened today .",
    "Dear team ,\r\nthe 👩🏽‍🚀 from Tern Labs visits Lake Orna .",
    "Ask Ivo 🎉 or Ada .",
]
MARKED = {
    "a1": [
        ["Mira Holt/PER", "Oslo/LOC"],
        [],
        ["Tern Labs/ORG", "Lake Orna/LOC"],
        ["Ivo/PER", "Ada/PER"],
    ],
    "a2": [["Mira/PER", "Oslo/LOC"], [], ["Tern Labs/LOC"]],
}


def marked(pilot, labels=None):
    """Each annotator's answers in the items' order, as the words that the offsets hold."""
    labels = (pilot.labels if labels is None else labels).merge(
        pilot.items.reset_index(), on="item"
    )
    found = {}
    for row in labels.sort_values("index").itertuples():
        words = [f"{row.text[start:end]}/{name}" for start, end, name in spans_in(row.label)]
        found.setdefault(row.annotator, []).append(words)
    return found


def warned(pilot, words):
    return any(words in warning for warning in pilot.reading.warnings)


@pytest.fixture
def files(tmp_path):
    def read_files(contents, **options):
        for name, content in contents.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            text = content if isinstance(content, str) else "\n".join(map(json.dumps, content))
            (tmp_path / name).write_bytes(text.encode())
        tops = dict.fromkeys(tmp_path / Path(name).parts[0] for name in contents)
        return read([*tops], ReadOptions(**options))

    return read_files


def long(*rows):
    return pd.DataFrame(rows, columns=["item", "annotator", "text", "label"])


def task(id, text, *marks, person=1, question="label", name="X", **more):
    result = [
        {"from_name": question, "value": {"start": a, "end": b, "text": quote, "labels": [name]}}
        for a, b, quote in marks
    ]
    annotations = [{"completed_by": person, "result": result}]
    return {"id": id, "data": {"text": text} | more, "annotations": annotations}


def line(id, text, *spans, answer="accept", view="ner_manual", **more):
    marks = {"spans": [{"start": a, "end": b, "label": "X"} for a, b in spans]} if spans else {}
    own = {"_input_hash": id, "_view_id": view, "_annotator_id": "s", "answer": answer}
    return {"text": text} | own | marks | more


def rows(*texts_and_spans, **more):
    return [
        {"id": id, "text": text, "label": spans, "Comments": []} | more
        for id, (text, *spans) in enumerate(texts_and_spans)
    ]


@pytest.mark.parametrize("folder", sorted(path.name for path in SAMPLES.iterdir()))
@pytest.mark.parametrize("kind", [None, "spans"])
def test_every_format_reads_to_the_same_spans(folder, kind):
    pilot = read(SAMPLES / folder, ReadOptions(kind=kind))
    assert (pilot.kind, marked(pilot)) == (Spans(), MARKED)
    assert folder.startswith(pilot.reading.format)
    texts = [" ".join(text.split()) for text in TEXTS] if "conll" in folder else TEXTS
    assert pilot.items["text"].tolist() == texts
    assert pilot.labels["label"][0] == '[[2,11,"PER"],[20,24,"LOC"]]'


@pytest.mark.parametrize("folder", ["brat", "webanno", "conll", "doccano"])
def test_an_archive_reads_as_its_folder_and_converts_without_loss(folder, tmp_path):
    archive = shutil.make_archive(tmp_path / "export", "zip", SAMPLES / folder)
    labelplan.convert(archive, out=tmp_path / "out")
    assert marked(read(tmp_path / "out")) == MARKED


def test_spans_are_trimmed_sorted_and_kept_when_nested():
    spans = [(7, 10, "B"), (0, 11, "A"), (7, 10, "B"), (6, 7, "A")]
    pilot = read(long(("1", "a", "  Lake Orna\r\n", spans), ("1", "b", "  Lake Orna\r\n", [])))
    assert pilot.labels["label"].tolist() == ['[[2,11,"A"],[7,10,"B"]]', "[]"]
    assert warned(pilot, "only spaces were left out (1)")


def test_offsets_that_cut_many_words_get_a_warning():
    for text, is_cut in ("to Oslo now", False), ("tooOslo now", True), ("我们在奥斯陆市区", False):
        assert warned(read(long(("1", "a", text, [(3, 7, "X")]))), "inside a word") == is_cut


def test_a_column_that_starts_with_no_answer_is_still_an_annotators():
    spans = '[[0,3,"P"]]'
    table = pd.DataFrame(
        {"text": ["Ada ran", "Ivo sat"], "u": spans, "v": ["-", spans], "w": ["", "[]"]}
    )
    assert marked(read(table)) == {"u": [["Ada/P"], ["Ivo/P"]], "v": [["Ivo/P"]], "w": [[]]}


def test_a_nul_in_a_text_moves_no_span():
    assert marked(read(long(("1", "a", "a\0 bc d", [(3, 5, "X")])))) == {"a": [["bc/X"]]}


@pytest.mark.parametrize("label", ['[[2,7,"X"]]', '[[-1,2,"X"]]', '[[3,2,"X"]]', "[[0,2]]", "PER"])
def test_what_is_no_span_of_the_text_is_refused_by_item(label):
    with pytest.raises(InputError, match='"b" for the item "i2"'):
        read(long(("i1", "a", "abc", '[[0,1,"X"]]'), ("i2", "b", "😀 Oslo", label)))


def test_a_models_answer_that_does_not_fit_is_dropped_and_counted():
    pilot = read(long(("1", "a", "abc", [(0, 3, "X")]), ("1", "llm:m", "abc", [(0, 9, "X")])))
    assert (len(pilot.labels), pilot.reading.dropped) == (1, {"model output": 1})
    assert warned(pilot, 'the item "1"')


def test_spans_need_one_text():
    table = long(*((str(n), "a", f"it is text {n}", [(0, 2, "X")]) for n in range(3)))
    with pytest.raises(InputError, match="which has no text"):
        read(table.drop(columns="text"))
    with pytest.raises(InputError, match=r'several texts.*--text "text"'):
        read(table.assign(**{"text:text": table["text"], "text:b": "more"}).drop(columns="text"))


def test_offsets_follow_a_text_whose_spaces_differ_between_files():
    first, second = (
        long(("1", "a", "to\r\nOslo", [(4, 8, "X")])),
        long(("1", "b", "to\nOslo", [(3, 7, "X")])),
    )
    assert read([first, second]).labels["label"].tolist() == ['[[4,8,"X"]]'] * 2
    assert read([second, first]).labels["label"].tolist() == ['[[3,7,"X"]]'] * 2
    with pytest.raises(InputError, match='item "1" is on another text'):
        read([first, second.assign(text="at\nOslo")])
    with pytest.raises(InputError, match='item "1" different texts'):
        read(pd.concat([first, second], ignore_index=True))


def test_a_pools_model_is_placed_in_the_pilots_text_and_spelled_as_people_spell():
    pilot = long(("1", "a", "  to Oslo", [(5, 9, "Loc")]))
    pool = pd.DataFrame({"item": ["1"], "text": ["to Oslo"], "gpt4": ['[[3,7,"LOC"],[0,2,"new"]]']})
    found, offered = pilot_and_pool(pilot, {"pool": pool})
    assert found.model_labels["label"].tolist() == ['[[2,4,"new"],[5,9,"Loc"]]']
    assert offered.items["text"].tolist() == ["  to Oslo"]


def test_a_pilot_may_leave_its_texts_to_the_pool():
    labels = long(("1", "a", "", [(2, 7, "X")])).drop(columns="text")
    pilot, _ = read_both(labels, pd.DataFrame({"item": ["1"], "text": ["to Oslo"]}), ReadOptions())
    assert marked(pilot) == {"a": [["Oslo/X"]]}


def test_types_are_folded_renamed_and_declared_missing():
    types = ["PER", "PER", "per ", "Person", "unclear"]
    table = long(*((str(n), "a", "Ada", [(0, 3, name)]) for n, name in enumerate(types)))
    pilot = read(table, ReadOptions(rename={"person": "PER"}, missing=["unclear"]))
    assert marked(pilot) == {"a": [["Ada/PER"]] * 4}
    assert pilot.reading.dropped == {'no answer ("unclear")': 1}
    with pytest.raises(InputError, match="no such class"):
        read(table, ReadOptions(rename={"place": "PER"}))


def test_the_limit_is_on_types_and_not_on_answers():
    def table(name):
        return long(*((str(n), "a", "x" * 1001, [(n, n + 1, name(n))]) for n in range(1001)))

    assert read(table(lambda _: "X")).labels["label"].nunique() == 1001
    with pytest.raises(InputError, match="1,001 types"):
        read(table(lambda n: f"t{n}"))


def test_classes_beside_spans_stay_classes_unless_spans_are_asked_for():
    table = long(*((str(n), "a", "Ada", "xy"[n % 2]) for n in range(4))).assign(ents='[[0,3,"X"]]')
    assert read(table).labels["label"].tolist() == [*"xyxy"]
    for options in {"kind": "spans"}, {"label": "ents"}:
        assert marked(read(table, ReadOptions(**options))) == {"a": [["Ada/X"]] * 4}
    with pytest.raises(InputError, match="Give --kind spans"):
        read(table, ReadOptions(kind="classes", label="ents"))


def test_layers_in_columns_are_not_taken_for_annotators():
    table = pd.DataFrame({"text": ["Ada ran"], "names": '[[0,3,"PER"]]', "verbs": '[[4,7,"V"]]'})
    with pytest.raises(InputError, match="several columns of spans"):
        read(table)


@pytest.mark.parametrize(
    ("text", "start"),
    [("😀😀 Oslo!", 5), ("a\r\nb\r\nOslo!!", 4), ("👩🏽‍🚀 Oslo!", 2), ("a\nb\nOslo", 6)],
)
def test_quotes_show_how_offsets_were_counted(files, text, start):
    assert marked(files({"a.json": [task(1, text, (start, start + 4, "Oslo"))]})) == {
        "1": [["Oslo/X"]]
    }


def test_a_few_wrong_quotes_get_a_warning_and_many_a_refusal(files):
    right = [task(n, f"a\nb {n}", (0, 3, "a\\nb")) for n in range(10)]
    wrong = task(77, "to Oslo", (0, 2, "Oslo"))
    assert warned(
        files({"a.json": [*right, wrong]}), 'item "77" quotes "Oslo" where the text has "to"'
    )
    with pytest.raises(InputError, match=r'1 of 3 spans.*item "77"'):
        files({"a.json": [*right[:2], wrong]})


def test_projects_may_name_the_question_differently(files):
    first, second = (
        task(1, "Ada", (0, 3, "Ada"), person=n, question=f"q{n}", name="P") for n in (1, 2)
    )
    contents = {"a.json": [first], "b.json": [second]}
    assert marked(files(contents)) == {"1": [["Ada/P"]], "2": [["Ada/P"]]}
    assert marked(files(contents, label="q1")) == {"1": [["Ada/P"]]}


def test_a_prediction_is_a_models_answer(files):
    own = task(1, "😀 Ada", (3, 6, "Ada"))
    own["predictions"] = [
        own["annotations"][0] | {"model_version": "m"},
        {"model_version": "n", "result": []},
    ]
    assert marked(files({"a.json": [own]})) == {
        "1": [["Ada/X"]],
        "llm:m": [["Ada/X"]],
        "llm:n": [[]],
    }


def test_prodigy_keeps_only_accepted_whole_answers(files):
    lines = [
        line(1, "Ada ran", (0, 3), _task_hash=1),
        line(1, "Ada ran", (4, 7), _task_hash=2, _annotator_id="t"),
        line(2, "Ivo", (0, 3), answer="reject"),
        line(3, "Ivo sat", (0, 3), view="ner"),
    ]
    pilot = files({"a.jsonl": lines})
    assert pilot.labels["item"].tolist() == ["1", "1"]
    assert pilot.reading.dropped == {"rejected": 1, "yes or no to a suggested span": 1}


@pytest.mark.parametrize(("start", "unit"), [(8, None), (5, "code points"), (2, "graphemes")])
def test_doccano_quotes_nothing_so_whole_words_decide(files, start, unit):
    pilot = files({"a.jsonl": rows(("👩🏽‍🚀 Trondheim by ferry", [start, start + 9, "X"]))})
    assert marked(pilot) == {"a": [["Trondheim/X"]]}
    assert warned(pilot, f"read as {unit}") == bool(unit)


def test_doccano_items_without_spans_are_seen_only_among_marked_ones(files):
    marks = {3: "X", 5: "X", 7: "none"}
    lines = rows(*((f"w{n}", [0, 2, marks[n]]) if n in marks else (f"w{n}",) for n in range(10)))
    pilot = files({"a.jsonl": lines})
    assert pilot.labels["item"].tolist() == [*"34567"]
    assert marked(pilot) == {"a": [["w3/X"], [], ["w5/X"], [], []]}
    assert warned(pilot, "nothing to mark (2), and the rest as not seen (5)")
    assert files({"a.jsonl": lines}, missing=["[]"]).labels["item"].tolist() == [*"35"]


def test_older_doccano_numbers_types_and_users(files):
    marks = [
        {"label": 7, "start_offset": 3, "end_offset": 2 + user, "user": user} for user in (3, 4)
    ]
    old = {"id": 1, "text": "😀 Ada", "annotations": marks, "meta": {}, "annotation_approver": None}
    assert marked(files({"a.jsonl": [old]})) == {"3": [["Ad/7"]], "4": [["Ada/7"]]}


@pytest.mark.parametrize("tool", ["label-studio", "prodigy", "doccano", "table"])
def test_a_round_comes_back_with_its_ids_people_and_steps(files, tool):
    def sent(item, step):
        fields = {"item": item, "annotator": "kim", "step": step, "text_key": "text"}
        return {f"labelplan_{key}": value for key, value in fields.items()}

    one, two, three, four = map(sent, ["007", "8", "9", "10"], ["new", "new", "adjudicate", "new"])
    texts = ["😀 Ada", "no one", "Ivo", "later"]
    batch = "item,annotator,step,task,text,earlier_labels,label\n" + "".join(
        f"{own['labelplan_item']},kim,{own['labelplan_step']},,{text},,{label}\n"
        for own, text, label in zip(
            (one, two, three, four),
            texts,
            ['"[[2,5,""X""]]"', "[]", '"[[0,3,""X""]]"', ""],
            strict=True,
        )
    )
    content = {
        "label-studio": [
            task(1, texts[0], (2, 5, "Ada"), **one),
            task(2, texts[1], **two),
            task(3, texts[2], (0, 3, "Ivo"), **three),
            task(4, texts[3], **four) | {"annotations": []},
        ],
        "prodigy": [
            line(1, texts[0], (2, 5), **one),
            line(2, texts[1], **two),
            line(3, texts[2], (0, 3), **three),
            line(4, texts[3], answer="ignore", **four),
        ],
        "doccano": [
            row | own
            for row, own in zip(
                rows((texts[0], [3, 6, "X"]), texts[1:2], (texts[2], [0, 3, "X"]), texts[3:]),
                (one, two, three, four),
                strict=True,
            )
        ],
        "table": batch,
    }[tool]
    pilot = files({"back.csv" if tool == "table" else "back.jsonl": content})
    assert sorted(pilot.labels.to_numpy().tolist()) == [
        ["007", "kim", '[[2,5,"X"]]', "new"],
        ["8", "kim", "[]", "new"],
    ]
    assert pilot.items["gold"].tolist() == ["", "", '[[0,3,"X"]]', ""]
    assert pilot.outstanding.to_numpy().tolist() == [["10", "kim", "new"]]


def test_brat_pieces_notes_gold_and_a_byte_order_mark(files):
    text = "Lake\nOrna or Tern"
    pilot = files(
        {
            "p/a/d.txt": text,
            "p/a/d.ann": "T1\tX 0 4;5 9\tLake Orna\r\nT2\tY 0 4;13 17\tLake Tern\r\n"
            "#1\tNotes T1\tok\r\n",
            "p/gold/d.txt": f"\ufeff{text}",
            "p/gold/d.ann": "T1\tX 6 10\tOrna\n",
        }
    )
    assert marked(pilot) == {"a": [["Lake/Y", "Lake\nOrna/X", "Tern/Y"]]}
    assert pilot.items["gold"].tolist() == ['[[5,9,"X"]]']
    assert pilot.reading.dropped == {"relation, attribute or note": 1}
    assert warned(pilot, "1 spans with a gap")


WEBANNO = (
    "#FORMAT=WebAnno TSV 3.3\n#T_SP=custom.Pos|tag\n#T_SP=custom.Name|value\n\n\n"
    "#Text=Tern Labs_x rocks\n"
    "1-1\t40-44\tTern\tN\tORG[1]|A\\|B[2]\t\n"
    "1-2\t45-51\tLabs\\_x\tN\t_\t\n"
    "1-2.1\t45-49\tLabs\t_\tORG[1]\t\n"
    "1-3\t52-57\trocks\tV\t*\t\n"
)


def test_webanno_stacks_sub_tokens_layers_and_curation(files):
    names = "annotation/d/a.tsv", "annotation/d/INITIAL_CAS.tsv", "curation/d/CURATION_USER.tsv"
    contents = {f"p/{name}": WEBANNO for name in names} | {"p/exportedproject.json": "{}"}
    with pytest.raises(InputError, match=r'--label "Pos\.tag", or else --label "Name\.value"'):
        files(contents)
    pilot = files(contents, label="name")
    assert marked(pilot) == {"a": [["Tern/A|B", "Tern Labs/ORG", "rocks/Name"]]}
    assert pilot.items["gold"].tolist() == pilot.labels["label"].tolist()


def test_conll_chunks_are_no_annotator_and_a_repeated_sentence_is_another_item(files):
    pilot = files({"a.txt": "# id = 1\n#Ada NNP B-NP B-PER\nran VBD B-VP O\n\n" * 2})
    assert marked(pilot) == {"a": [["#Ada/PER"]] * 2}


def test_conll_in_a_folder_for_each_person(files):
    contents = {f"p/{who}/{name}.conll": f"{name} B-X\n" for who in "ab" for name in ("x", "y")}
    assert marked(files(contents)) == dict.fromkeys("ab", [["x/X"], ["y/X"]])  # noqa: RUF024


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ({"a.conll": "Ada B-PER\nran\n"}, r"a\.conll, line 2"),
        ({"a.conll": "Ada B-PER O\nran _ O\n"}, "sentence 1 lacks a tag"),
        ({"a.tsv": WEBANNO + "stray\n"}, r"a\.tsv, line 11"),
        ({"a/d.ann": "T1\tX 0 3\tAda\n"}, r"Put d\.txt beside it"),
        ({"a/d.ann": "T1 X 0 3 Ada\n", "a/d.txt": "Ada"}, r"d\.ann, line 1"),
    ],
)
def test_damaged_files_are_refused_by_line(files, contents, message):
    with pytest.raises(InputError, match=message):
        files(contents)
