"""One synthetic pilot in many shapes: each gives its labels, at once or as first suggested."""

import json
from collections import Counter

import numpy as np
import openpyxl
import pandas as pd
import pytest

from labelplan._core.errors import InputError
from labelplan._readers import ReadOptions, read, read_pool

CLASSES, PEOPLE, SIZE = ["calm", "angry", "glad"], ["ann", "bo", "cy"], 60
RNG = np.random.default_rng(3)
TRUTH = RNG.integers(3, size=SIZE)
CODES = np.where(RNG.random((SIZE, 3)) < 0.75, TRUTH[:, None], RNG.integers(3, size=(SIZE, 3)))
VOTES = np.array(CLASSES)[CODES].tolist()
COUNTS = np.array([[votes.count(name) for name in CLASSES] for votes in VOTES])
MAJORITY = [Counter(votes).most_common(1)[0][0] for votes in VOTES]
IDS = [f"m{number}" for number in range(SIZE)]
TEXTS = [f"The parcel number {number} came on time" for number in range(SIZE)]
ITEMS = pd.DataFrame({"id": IDS, "text": TEXTS})
LONG = ITEMS.loc[ITEMS.index.repeat(3)].assign(who=PEOPLE * SIZE, said=np.ravel(VOTES))
LONG = LONG.reset_index(drop=True)
SAID = LONG["said"]


def noise(values, size=SIZE, seed=0):
    return np.random.default_rng(seed).choice(values, size)


def wide(names=PEOPLE, values=VOTES, **more):
    return ITEMS.join(pd.DataFrame(values, columns=list(names))).assign(**more)


def long(annotator="annotator", label="label", **more):
    table = LONG.rename(columns={"who": annotator, "said": label or "said"}).assign(**more)
    return table if label else table.drop(columns="said")


def ticks(pattern, yes, no, answers=SAID):
    yes = np.array(yes, dtype=object)
    return {pattern.format(name): np.where(answers == name, yes, no) for name in CLASSES}


def across(first, headings, people=PEOPLE):
    return pd.DataFrame(first or {"": people}).join(
        pd.DataFrame(np.transpose(VOTES), columns=headings)
    )


def zooniverse(tasks):
    return pd.DataFrame(
        {
            "classification_id": range(len(LONG)),
            "user_name": LONG["who"],
            "user_id": LONG["who"].map({"ann": "1", "bo": "", "cy": "3"}),
            "user_ip": LONG["who"] + "f01",
            "workflow_name": "Tone",
            "expert": "",
            "metadata": '{"session": "s"}',
            "annotations": [json.dumps(tasks(said)) for said in SAID],
            "subject_ids": LONG["id"],
        }
    )


def votes_of(pilot):
    """Each item's labels from people, in order of the items."""
    people = pilot.labels[~pilot.labels["annotator"].str.startswith("llm:")]
    given = people.groupby("item")["label"].agg(sorted)
    return given.reindex(pilot.items["item"]).tolist()


@pytest.fixture
def saved(tmp_path):
    def save(table, name="pilot.csv"):
        path = tmp_path / name
        if name.endswith(".jsonl"):
            table.to_json(path, orient="records", lines=True)
        else:
            table.to_csv(path, index=False)
        return path

    return save


EXPECTED = [sorted(votes) for votes in VOTES]
QUESTIONS = [f"How does message {number} sound at this time?" for number in range(SIZE)]
DISPUTED = [votes[0] if len(set(votes)) > 1 else "" for votes in VOTES]
NAMES = np.array([RNG.permutation(["kim", "lee", "sam", "jo"])[:3] for _ in IDS])
AT_ONCE = {
    "votes as JSON": ITEMS.assign(votes=[json.dumps(votes) for votes in VOTES]),
    "votes as Python": ITEMS.assign(labels=VOTES, topic=noise(["home", "work"])),
    "votes as NumPy": ITEMS.assign(annotations=[str(np.array(votes)) for votes in VOTES]),
    "votes as NumPy scalars": ITEMS.assign(ratings=[str(list(np.array(one))) for one in VOTES]),
    "votes with hashes": ITEMS.assign(judgements=["#".join(votes) for votes in VOTES]),
    "votes with a gap": ITEMS.assign(votes=[[*votes, None] for votes in VOTES]),
    "votes beside their majority": ITEMS.assign(label=MAJORITY, raw=VOTES),
    "votes with voters": ITEMS.assign(annotator_ids=[PEOPLE] * SIZE, labels=VOTES),
    "votes with a singular voter": ITEMS.assign(worker_id=[PEOPLE] * SIZE, label=VOTES),
    "votes and voters with commas": ITEMS.assign(
        annotators="ann,bo,cy", annotations=[",".join(votes) for votes in VOTES]
    ),
    "votes by voter": ITEMS.assign(labels=[dict(zip(PEOPLE, v, strict=True)) for v in VOTES]),
    "votes as records": ITEMS.assign(
        votes=[[{"user": p, "value": x} for p, x in zip(PEOPLE, v, strict=True)] for v in VOTES]
    ),
    "counts": wide(CLASSES, COUNTS),
    "counts with a prefix": wide([f"n_{name}" for name in CLASSES], COUNTS, total=3),
    "counts with a suffix": wide([f"{name} votes" for name in CLASSES], COUNTS, label=MAJORITY),
    "counts with empty zeros": wide(CLASSES, np.where(COUNTS, COUNTS.astype(str), "")),
    "counts among flags": wide(CLASSES, COUNTS, urgent=noise([0, 1])).iloc[:, [0, 2, 5, 3, 1, 4]],
    "counts in a mapping": ITEMS.assign(label_counts=[dict(Counter(votes)) for votes in VOTES]),
    "rows of raters": across({"Rater": PEOPLE}, IDS),
    "rows without a heading": across(None, [f"item_{number}" for number in range(SIZE)]),
    "rows of a form": across({"Timestamp": "2024-05-01 10:00", "Email Address": PEOPLE}, QUESTIONS),
    "rows with an age": across(
        {"name": PEOPLE, "age": [31, 45, 28]}, [f"Q{n}" for n in range(SIZE)]
    ),
    "ticks as Booleans": long(label=None, **ticks("{}", True, False)),
    "ticks with a prefix": long(label=None, **ticks("label_{}", 1, 0)),
    "ticks as crosses": long(label=None, **ticks("Tone [{}]", "x", "")),
    "ticks of Potato": long("user", None, **ticks("tone:::{}", SAID, ""), **{"why:::text_box": ""}),
    "ticks for each person": ITEMS.assign(
        **{
            name: column
            for at, person in enumerate(PEOPLE)
            for name, column in ticks(person + "_{}", 1, 0, np.array(VOTES)[:, at]).items()
        }
    ),
    "Zooniverse": zooniverse(lambda said: [{"task": "T0", "task_label": "Tone?", "value": said}]),
    "Zooniverse list": zooniverse(lambda said: [{"task": "T0", "value": [said]}]),
    "choice in an object": long(label=None, answer=[{"tone": said} for said in SAID]),
    "item's category": long(label="response", category=noise(["a", "b"]).repeat(3)),
    "constant label": long(label="answer", label_=1).rename(columns={"label_": "class"}),
    "path as the class": long(label="answer", **{"class": LONG["id"] + ".jpg"}),
    "free text as the response": long(label="rating", response=[f"No {n}" for n in LONG.index]),
    "names beside labels": wide(["label_1", "label_2", "label_3"]).join(
        pd.DataFrame(NAMES, columns=["worker_1", "worker_2", "worker_3"])
    ),
    "adjudication by name": wide(["r1", "r2", "r3"], **{"Adjudicated class": MAJORITY}),
    "adjudication of disputes": wide(["rater1", "rater2", "rater3"], reviewer_call=DISPUTED),
    "tallies by name": wide(["label_a", "label_b", "label_c"], n_label_calm=COUNTS[:, 0]),
    "a long table's gold as its label": long(label="said").assign(label=np.repeat(MAJORITY, 3)),
    "a batch taken for the item": long(unit=LONG["id"])
    .assign(id=LONG.index // 30)
    .drop(columns="text"),
    "times in words": long(
        sent=[f"Mon Mar 04 09:{n // 60}:{n % 60:02} PST".replace(":", ":0", 1) for n in LONG.index]
    )
    .drop(columns="text")
    .assign(ref=LONG.index),
    "votes as a tuple": ITEMS.assign(votes=[str(tuple(votes)) for votes in VOTES]),
    "votes as an array": ITEMS.assign(votes=[repr(np.array(votes)) for votes in VOTES]),
    "votes with spaces": ITEMS.assign(votes=[" ".join(votes) for votes in VOTES]),
    "votes as objects": ITEMS.assign(votes=[[{"label": one} for one in v] for v in VOTES]),
    "votes under their voters": ITEMS.assign(
        annotators=[{"label": votes, "annotator_id": [4, 7, 9]} for votes in VOTES]
    ),
    "votes in numbered columns": wide(["vote1", "vote2", "vote3"]),
    "counts in rows": LONG.groupby(["id", "said"], sort=False)
    .size()
    .reset_index()
    .set_axis(["id", "label", "count"], axis="columns"),
    "counts beside their votes": wide().join(
        wide([f"{one}_n" for one in CLASSES], COUNTS).iloc[:, 2:]
    ),
    "Zooniverse survey": zooniverse(lambda said: [{"task": "T0", "value": [{"choice": said}]}]),
    "a series that starts without a number": wide(["label", "label_2", "label_3"]),
    "another question beside a series": wide(["r1", "r2", "r3"], reply_label=noise(CLASSES)),
    "an adjudicator called judge": wide(["r1", "r2", "r3"], judge=DISPUTED),
    "sources with the same numbers": wide(["crowd:w1", "crowd:w2", "expert:e1"], AI=MAJORITY),
    "a model among people": wide(gpt4=noise(CLASSES), claude_answer=noise(CLASSES)),
    "a person called Gemma": wide(["ann_label", "gemma_label", "cy_label"]),
    "a person called Claude": wide(["Claude", "Gemma", "Bert"], model=noise(["Golf", "Polo"])),
}
SUGGESTED = {
    "votes with no usual name": ITEMS.assign(raw=VOTES, source=noise(["web", "app"])),
    "counts beside a topic": wide(CLASSES, COUNTS, topic=noise(["home", "work"])),
    "people beside a topic": wide(topic=noise(["home", "work"])),
    "people beside their decision": wide(decision=MAJORITY),
    "people beside their label": wide(label=MAJORITY),
    "people beside an adjudicator": wide(dee=DISPUTED),
    "rows under numbers": across(None, list(map(str, range(SIZE)))),
    "decoys in a long table": long(
        label=None, flag=1, image=LONG["id"] + ".png", device=noise(["pc", "tab"], 180), val=SAID
    ),
    "a question's name as the label": long(label="value").assign(label="tone"),
    "annotators under no usual name": long("kodierer").drop(columns="id"),
    "no usual name at all": long("wer", "was").drop(columns="text").rename(columns={"id": "satz"}),
    "labels with ids of their own": long("subject")
    .drop(columns="text")
    .assign(uid=LONG.index)
    .rename(columns={"id": "pair"}),
    "a device as the choice": long(label="val", choice=noise(["pc", "tv"], 180)),
    "people beside a judge": wide(judge=DISPUTED),
    "people beside a flag": wide(is_spam=noise(CLASSES)),
    "people beside another scale": wide(effort=noise([*CLASSES, "low", "mid"])),
    "two questions each": wide([f"Rater {n} label" for n in "ABC"]).join(
        pd.DataFrame(noise(CLASSES, (SIZE, 3)), columns=[f"Rater {n} mood before" for n in "ABC"])
    ),
    "two questions by name": wide([f"{name}_tone" for name in PEOPLE]).join(
        pd.DataFrame(noise(CLASSES, (SIZE, 3)), columns=[f"{name}_reply" for name in PEOPLE])
    ),
    "two questions of Potato": long(
        "user", None, **ticks("reply:::{}", 1, "", noise(CLASSES, 180)), **ticks("tone:::{}", 1, "")
    ),
    "two tasks of Zooniverse": zooniverse(
        lambda said: [
            {"task": "T0", "value": str(RNG.choice(["Yes", "No"]))},
            {"task": "T1", "value": said},
            {"task": "T2", "value": [{"x": RNG.random(), "y": 2}]},
        ]
    ),
}


@pytest.mark.parametrize("name", ["pilot.csv", "pilot.jsonl"])
@pytest.mark.parametrize("shape", AT_ONCE)
def test_shape_is_read_at_once(saved, shape, name):
    assert votes_of(read(saved(AT_ONCE[shape], name))) == EXPECTED


@pytest.mark.parametrize("shape", SUGGESTED)
def test_first_suggestion_is_right_and_all_of_them_read(saved, shape):
    path = saved(SUGGESTED[shape])
    with pytest.raises(InputError, match="To read it, add --") as refusal:
        read(path)
    pilots = [read(path, ReadOptions(**keywords)) for keywords in refusal.value.suggestions]
    assert votes_of(pilots[0]) == EXPECTED


def test_shares_of_votes_are_not_annotators(saved):
    with pytest.raises(InputError, match="one sum in every row") as refusal:
        read(saved(wide(CLASSES, (COUNTS / 3).round(2))))
    assert refusal.value.suggestions == []
    assert read(saved(wide(values=CODES + 101))).reading.kept == len(LONG)


def test_list_of_counts_is_suggested_as_counts(saved):
    path = saved(ITEMS.assign(votes=COUNTS.tolist()))
    with pytest.raises(InputError, match="all have one sum") as refusal:
        read(path)
    pilot = read(path, ReadOptions(**refusal.value.suggestions[0]))
    assert votes_of(pilot) == np.sort(CODES).astype(str).tolist()


def test_rows_of_annotators_need_a_header_and_may_have_a_row_of_texts(saved, tmp_path):
    table = pd.DataFrame([TEXTS, *np.transpose(VOTES)], ["text", *PEOPLE], IDS)
    pilot = read(saved(table.rename_axis("coder").reset_index()))
    assert (votes_of(pilot), list(pilot.items["text"])) == (EXPECTED, TEXTS)
    table[1:].to_csv(tmp_path / "bare.csv", header=False)
    with pytest.raises(InputError, match="no header"):
        read(tmp_path / "bare.csv", ReadOptions(transpose=True))


def test_rows_that_answer_two_questions_are_not_dropped_as_repeats(saved):
    both = pd.concat([long(asked="tone"), long(asked="reply").assign(label=noise(CLASSES, 180))])
    with pytest.raises(InputError, match="dropped as repeats") as refusal:
        read(saved(both))
    assert refusal.value.suggestions == [{"task": "asked"}]


def test_one_text_with_several_aspects_is_not_taken_for_several_annotators(saved):
    assert len(read(saved(long("aspect").drop(columns="id"))).items) == len(LONG)


def test_crowd_keeps_its_careless_workers(saved):
    workers = [f"{first}{second}" for first in "bdfgk" for second in ("an", "el", "im", "os")]
    table = wide(workers, np.tile(VOTES, 7)[:, :20]).assign(ban="calm", dan=noise(CLASSES[:2]))
    table["fan"] = [vote if row < 12 else "" for row, vote in enumerate(DISPUTED)]
    assert set(read(saved(table)).labels["annotator"]) == set(workers)


@pytest.mark.parametrize(
    ("table", "warning"),
    [
        (wide(["r1", "r2", "r3"], r4=DISPUTED), '"r4" is filled in only where the others disagree'),
        (wide(dee=noise(CLASSES)), '"dee" agrees with the others no more than by chance'),
    ],
)
def test_doubtful_person_is_kept_with_a_warning(saved, table, warning):
    pilot = read(saved(table))
    assert pilot.labels["annotator"].nunique() == 4
    assert warning in " ".join(pilot.reading.warnings)


def test_files_without_text_are_joined_by_what_they_share(saved):
    tables = [
        pd.DataFrame({"id": np.arange(SIZE) + 100 * at, "image": IDS, "label": column})
        for at, column in enumerate(np.transpose(VOTES))
    ]
    assert votes_of(read(list(map(saved, tables, ["a.csv", "b.csv", "c.csv"])))) == EXPECTED


@pytest.mark.parametrize(
    "header",
    [
        "id,text,Labels,,\n,,ann,bo,cy",
        "Item,Text,Labels,,\nid,text,ann,bo,cy",
        ",,ann,bo,cy\nid,text,tone,tone,tone",
    ],
)
def test_header_may_take_two_rows(tmp_path, header):
    (tmp_path / "a.csv").write_text(f"{header}\n{wide().to_csv(index=False, header=False)}")
    pilot = read(tmp_path / "a.csv")
    assert votes_of(pilot) == EXPECTED
    assert [name.split()[0] for name in pilot.labels["annotator"].unique()] == PEOPLE


def test_suggestion_that_does_not_read_is_not_made(saved):
    table = long(label="mood", tags=[json.dumps(["a", "b"][: 1 + n % 2]) for n in LONG.index])
    with pytest.raises(InputError) as refusal:
        read(saved(table))
    tags = {"label": "tags", "kind": "multi-label"}  # they do not read with --label alone
    assert refusal.value.suggestions == [{"label": "mood"}, tags]


def test_wrong_name_gets_a_suggestion(saved):
    with pytest.raises(InputError, match='no column "moood"') as refusal:
        read(saved(long(label="mood")), ReadOptions(label="moood"))
    assert refusal.value.suggestions == [{"label": "mood"}]


@pytest.mark.parametrize(
    ("table", "options", "warning"),
    [
        (wide(CLASSES, COUNTS), {"annotators": CLASSES}, "seem to count votes"),
        (long(team=LONG["who"] + "s"), {"label": "team"}, "one value for each annotator"),
        (long(image=LONG["id"] + ".png"), {"label": "image"}, "holds paths"),
        (wide(score=noise([1, 2, 3])), {"annotators": ["ann", "bo", "score"]}, "shares no class"),
        (wide(), {"votes": "text"}, "repeats a class"),
        (wide(gpt4=MAJORITY), {"annotators": ["ann", "gpt4"]}, "may be a model"),
    ],
)
def test_named_columns_are_obeyed_with_a_warning(saved, table, options, warning):
    reading = read(saved(table), ReadOptions(**options)).reading
    [(role, names)] = options.items()
    assert reading.columns[role] == (names if isinstance(names, str) else ", ".join(names))
    assert warning in " ".join(reading.warnings)


def test_voters_are_credited(saved):
    pilot = read(saved(AT_ONCE["votes with voters"]))
    assert pilot.labels.to_numpy().tolist() == LONG[["id", "who", "said"]].to_numpy().tolist()


def test_first_counted_vote_does_not_lean_to_the_first_class(saved):
    labels = read(saved(wide(["a", "b"], [[1, 1]] * SIZE)), ReadOptions(counts=("a", "b"))).labels
    assert 0.3 < (labels.groupby("item")["label"].first() == "a").mean() < 0.7


def test_counts_with_varying_totals_are_suggested(saved):
    counts = np.array(
        [RNG.multinomial(RNG.integers(4, 7), np.roll([0.8, 0.1, 0.1], k)) for k in TRUTH]
    )
    with pytest.raises(InputError) as refusal:
        read(saved(wide(CLASSES, counts)))
    assert refusal.value.suggestions[0] == {"counts": CLASSES}
    assert len(read(saved(wide(CLASSES, counts, n=counts.sum(axis=1)))).labels) == counts.sum()


def test_qualtrics_rows_of_wording_and_ids_are_not_people(saved):
    table = across({"Finished": "1", "ResponseId": PEOPLE}, [f"Q{n}" for n in range(SIZE)])
    top = [["Finished", "Response ID", *QUESTIONS], ['{"ImportId":"x"}'] * (SIZE + 2)]
    pilot = read(saved(pd.concat([pd.DataFrame(top, columns=table.columns), table])))
    assert (votes_of(pilot), list(pilot.items["text"])) == (EXPECTED, QUESTIONS)


@pytest.mark.parametrize(
    "columns",
    [
        lambda at: {f"{PEOPLE[at]}'s view": np.array(VOTES)[:, at]},
        lambda at: {["label", "Tone", "my answer"][at]: np.array(VOTES)[:, at]},
        lambda at: {"my_label": np.array(VOTES)[:, at]},
        lambda at: {"mood": np.array(VOTES)[:, at], "source": noise(["web", "app"])},
        lambda at: {"category": noise(["home", "work"]), PEOPLE[at]: np.array(VOTES)[:, at]},
        lambda at: {"label": np.array(VOTES)[:, at], "id": np.arange(SIZE) + 100 * at},
        lambda at: {"label": np.array(VOTES)[:, at], "id": np.roll(np.arange(SIZE), at)},
        lambda at: {"label": np.array(VOTES)[:, at], "annotator": "admin"},
    ],
)
def test_a_file_for_each_person(saved, columns):
    paths = [saved(ITEMS.assign(**columns(at)), f"{name}.csv") for at, name in enumerate(PEOPLE)]
    pilot = read(paths)
    assert (votes_of(pilot), set(pilot.labels["annotator"])) == (EXPECTED, set(PEOPLE))


def models_of(pilot):
    given = pilot.labels[pilot.labels["annotator"].str.startswith("llm:")]
    return given.groupby("annotator")["label"].agg(list).to_dict()


@pytest.mark.parametrize("name", ["llm", "llm:gpt-4o", "model_prediction", "prediction", "model"])
def test_model_is_one_more_annotator(saved, name):
    expected = {name if ":" in name else f"llm:{name}": MAJORITY}
    for table in (wide(**{name: MAJORITY}), long(**{name: np.repeat(MAJORITY, 3)})):
        pilot = read(saved(table))
        assert (votes_of(pilot), models_of(pilot), pilot.reading.dropped) == (
            EXPECTED,
            expected,
            {},
        )


@pytest.mark.parametrize(
    ("columns", "annotator"),
    [
        ({"gpt4_label": MAJORITY, "gpt4_confidence": 0.5}, "llm:gpt4_label"),
        ({"prediction": MAJORITY, "confidence": 0.5, "topic": noise(["a", "b"])}, "llm:prediction"),
        ({"label": MAJORITY, "confidence": "50%"}, "llm:pool_llm"),
        ({"annotator": "gpt-4o", "label": MAJORITY, "confidence": 0.5}, "llm:gpt-4o"),
    ],
)
def test_model_in_a_second_file_or_a_pool(saved, columns, annotator):
    pool = saved(ITEMS.assign(**columns), "pool_llm.csv")
    together = read([saved(long()), pool])
    assert votes_of(together) == EXPECTED
    for pilot in (together, read_pool(pool)):
        assert models_of(pilot) == {annotator: MAJORITY}
        assert pilot.labels["confidence"].dropna().tolist() == [0.5] * SIZE


def test_model_with_other_classes_is_mentioned(saved):
    pilot = read(saved(wide(prediction=TRUTH)))
    assert (votes_of(pilot), models_of(pilot)) == (EXPECTED, {})
    assert '"prediction" is named like a model' in pilot.reading.warnings[0]


def test_returned_batch_keeps_how_items_were_picked(saved):
    batch = pd.DataFrame(
        {"item": ["m0", "p1", "p2"], "annotator": "dee", "source": "crowd", "label": "calm"}
        | {"step": ["recheck", "new", "adjudicate"], "picked": ["", "likely:calm", "random"]}
    )
    later = batch[1:2].assign(item="m0", annotator="eve", step="recheck", picked="uncertain")
    pilot = read([saved(wide()[:1]), saved(batch, "batch.csv"), saved(later, "later.csv")])
    assert list(pilot.items["picked"]) == [False, True, False]
    assert list(pilot.labels["step"]) == ["", "", "", "recheck", "new", "recheck"]
    plain = read(saved(wide()))
    assert {"picked", "step", "confidence"}.isdisjoint([*plain.items, *plain.labels])


@pytest.mark.parametrize(
    ("written", "missing", "classes", "doubted"),
    [
        ("1 2 NA nan .", None, "1 2", ""),
        ("TRUE FALSE NA", None, "TRUE FALSE", ""),
        ("EU US NA", None, "EU US NA", "NA"),
        ("1 2 3 99.0 Skip", ("99", "skip"), "1 2 3", ""),
        ("1 2 3 4 5 9", None, "1 2 3 4 5 9", "9"),
        ("0 1 -99 999", None, "0 1 -99 999", "-99,999"),
        ("-1 1 2 3", None, "-1 1 2 3", "-1"),
        ("1 2 3 blank", None, "1 2 3 blank", "blank"),
        ("yes no #REF!", None, "yes no", ""),
        ("-1 0 1", None, "-1 0 1", ""),
        ("6 7 8 9 10", None, "6 7 8 9 10", ""),
    ],
)
def test_codes_for_no_answer(saved, written, missing, classes, doubted):
    pilot = read(saved(pd.DataFrame({"label": written.split()})), ReadOptions(missing=missing))
    assert " ".join(pilot.labels["label"]) == classes
    assert [note.split('"')[-2] for note in pilot.reading.warnings] == doubted.split()


@pytest.mark.parametrize(
    "above",
    [
        ["Key:,1 = calm,2 = angry,3 = glad,4 = other"],
        ["Codes,,calm,angry,glad", ",,first,second,third"],
        ["1,calm,no raised voice", "2,angry,a raised voice", ""],
    ],
)
@pytest.mark.parametrize("header", ["nr,Nachricht,Coder 1,Coder 2,Coder 3", "id,words,ann,bo,cy"])
def test_legend_is_not_the_header(tmp_path, above, header):
    body = wide(values=CODES).to_csv(index=False, header=False)
    (tmp_path / "a.csv").write_text("\n".join([*above, header, body]))
    assert votes_of(read(tmp_path / "a.csv")) == np.sort(CODES).astype(str).tolist()


@pytest.mark.parametrize(
    "content",
    [
        "sentence_id,token,label\n1,Kim,B-PER\n1,Lee,I-PER\n1,left,O\n",
        "word,rater1,rater2\nKim,B,B\nLee,I,O\nleft,O,O\n",
        "word,a,b\nKim,B-PER,B-PER\nhas,O,O\nLee,B-PER,_\n",
        "word,ner\nKim,B-PER\nhas,O\nleft,O\n",
        "Kim,B-PER\nhas,O\nleft,O\nLee,B-PER\n",
        "word\tannotator\tlabel\nKim\ta\tB-PER\nhas\ta\tO\nKim\tb\tO\nhas\tb\tO\n",
        '{"tokens": ["Kim", "has", "left"], "ner_tags": [1, 0, 0]}',
    ],
)
def test_tags_on_tokens_are_refused_as_spans(tmp_path, content):
    (tmp_path / "a.txt").write_text(content)
    with pytest.raises(InputError, match="span annotation"):
        read(tmp_path / "a.txt")


@pytest.mark.parametrize("classes", [["A", "B", "O"], ["B", "O"], ["B-cell", "T-cell"]])
def test_classes_that_only_look_like_tags_are_read(saved, classes):
    assert read(saved(ITEMS.assign(label=noise(classes)))).reading.kept == SIZE


def test_far_off_cell_adds_nothing(tmp_path):
    book = openpyxl.Workbook()
    for row in [
        ["text", *PEOPLE],
        *([text, *votes] for text, votes in zip(TEXTS, VOTES, strict=True)),
    ]:
        book.active.append(row)
    book.active["XFD1048576"] = "x"
    book.save(tmp_path / "a.xlsx")
    assert votes_of(read(tmp_path / "a.xlsx")) == EXPECTED


@pytest.mark.parametrize(("rows", "limit"), [(30_000, "30,000 columns"), (15_000, "empty cells")])
def test_a_new_key_on_each_row_is_refused(tmp_path, rows, limit):
    (tmp_path / "a.jsonl").write_text("".join(f'{{"k{row}": "x"}}\n' for row in range(rows)))
    with pytest.raises(InputError, match=limit):
        read(tmp_path / "a.jsonl")


@pytest.mark.parametrize(("encoding", "name"), [("utf-16", "UTF-16"), ("cp1252", "Windows-1252")])
def test_other_encoding_is_named(tmp_path, encoding, name):
    (tmp_path / "a.csv").write_bytes("id,label\n1,café\n".encode(encoding))
    assert f"read as {name}" in read(tmp_path / "a.csv").reading.warnings[0]


def test_names_of_sources_survive(saved):
    people = ["crowd:w1", "expert:3", "llm:gpt-4o"]
    for table in (wide(people), long().assign(annotator=people * SIZE)):
        assert list(read(saved(table)).labels["annotator"].unique()) == people


def test_pool_is_read_with_a_file_of_a_models_labels(saved):
    answers = {"item": IDS, "annotator": "llm:small", "label": MAJORITY, "confidence": 0.5}
    files = [saved(ITEMS, "pool.csv"), saved(pd.DataFrame(answers), "answers.csv")]
    pool = read_pool(files)
    assert (list(pool.items["text"]), models_of(pool)) == (TEXTS, {"llm:small": MAJORITY})
    assert read_pool(files[0]).labels.empty


@pytest.mark.parametrize("reader", [read, read_pool])
def test_header_alone_in_a_stray_labels_file_adds_nothing(saved, reader):
    assert votes_of(reader([saved(long()), saved(long()[:0], "labels.csv")])) == EXPECTED
