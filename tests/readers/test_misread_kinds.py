"""Variations of the files in tests/misreads, and their lookalikes, which must be left alone."""

import json

import numpy as np
import pandas as pd
import pytest

from labelplan._core.errors import InputError
from labelplan._kinds.multi_label import classes_in
from labelplan._readers import ReadOptions, read

SIZE, PEOPLE, SETS = 40, ["kim", "lee", "max"], {"kind": "multi-label"}
RNG = np.random.default_rng(5)
TEXTS = [f"The parcel number {n} came on time" for n in range(SIZE)]
ITEMS = pd.DataFrame({"id": [f"m{n}" for n in range(SIZE)], "text": TEXTS})
CODES = np.where(
    RNG.random((SIZE, 3)) < 0.8, RNG.integers(5, size=(SIZE, 1)), RNG.integers(5, size=(SIZE, 3))
)
TICKS = (RNG.random((SIZE, 1, 4)) < 0.4) ^ (RNG.random((SIZE, 3, 4)) < 0.1)  # item, person, class
TICKS[:, :, 3] |= ~TICKS.any(axis=2)
WORDS = np.array(["oak", "elm", "ash", "fir", "yew"])


def long(items=ITEMS, **columns):
    rows = items.loc[items.index.repeat(3)].reset_index(drop=True)
    return rows.assign(annotator=PEOPLE * SIZE, **columns)


def wide(values, names=("r1", "r2", "r3"), **more):
    return ITEMS.join(pd.DataFrame(values, columns=list(names))).assign(**more)


def ticked(names, yes=1, no=0):
    return {name: np.where(TICKS[:, :, at].ravel(), yes, no) for at, name in enumerate(names)}


def sets_of(names):
    return [sorted(np.array(names)[row]) for row in TICKS.reshape(-1, 4)]


def answers(pilot):
    labels = pilot.labels.assign(
        at=pilot.labels["item"].map({v: k for k, v in pilot.items["item"].items()})
    )
    return list(labels.sort_values(["at", "annotator"])["label"])


@pytest.fixture
def suggested(tmp_path):
    """Reads at once or as first suggested, and gives the pilot with that suggestion."""

    def read_tables(*tables, **options):
        files = [tmp_path / f"{name}.csv" for name in PEOPLE[: len(tables)]]
        for table, file in zip(tables, files, strict=True):
            if isinstance(table, list):
                file.write_text("\n".join(map(json.dumps, table)))
            else:
                table.to_csv(file, index=False)
        try:
            return read(files, ReadOptions(**options)), {}
        except InputError as error:
            assert error.suggestions, str(error)
            return read(files, ReadOptions(**options | error.suggestions[0])), error.suggestions[0]

    return read_tables


@pytest.mark.parametrize("ids", [range(1, 7), range(9), [3, 1, 4, 10, 5, 9, 2, 6, 8, 7, 11, 12]])
@pytest.mark.parametrize(("name", "people"), [("Case", PEOPLE), ("A", "BCD"), ("Essay", "PQR")])
def test_short_tables_ids_are_no_annotator(suggested, ids, name, people):
    table = pd.DataFrame(CODES[: len(ids)] + 1, columns=list(people))
    table.insert(0, name, list(ids))
    assert list(suggested(table)[0].labels["annotator"].unique()) == list(people)


def test_parts_of_an_id_are_no_annotators(suggested):
    table = pd.DataFrame({"doc": np.arange(SIZE) // 4, "turn": np.arange(SIZE) % 4})
    pilot, first = suggested(table.join(pd.DataFrame(CODES, columns=PEOPLE)))
    assert (first, list(pilot.labels["annotator"].unique())) == ({}, PEOPLE)


def test_sets_of_classes_are_checked_for_gold_and_ids_too(suggested):
    cells = np.array([*map(";".join, sets_of([*"ABCD"]))])
    pilot, _ = suggested(wide(cells.reshape(-1, 3), ["r1", "r2", "true_labels"]), **SETS)
    assert (len(pilot.labels), all(pilot.items["gold"])) == (2 * SIZE, True)
    ids = pd.DataFrame({"doc_id": np.arange(SIZE) // 4, "sent_id": np.arange(SIZE) % 4})
    assert len(suggested(long(ids, label=cells), **SETS)[0].items) == SIZE


def test_judges_who_rank_are_annotators(suggested):
    ranks = pd.DataFrame({"kim": range(1, 7), "lee": [2, 1, 3, 4, 5, 6], "max": [1, 2, 3, 4, 6, 5]})
    assert list(suggested(ranks)[0].labels["annotator"].unique()) == PEOPLE


@pytest.mark.parametrize(
    "name",
    ["true_label_name", "actual_class", "correct_answer", "y_true", "expected", "true_species",
     "ground_truth_name", "answer_key", "reference_label"],
)  # fmt: skip
@pytest.mark.parametrize("people", [["human_label"], ["r1", "r2", "r3"], PEOPLE])
def test_gold_is_no_annotator(suggested, name, people):
    gold = WORDS[CODES[:, 2]]
    pilot, _ = suggested(wide(WORDS[CODES[:, : len(people)]], people, **{name: gold}))
    assert (list(pilot.labels["annotator"].unique()), list(pilot.items["gold"])) == (
        people,
        list(gold),
    )


def test_codes_beside_their_names_are_not_read_twice(suggested):
    columns = {
        f"{who}_{form}": values[:, at]
        for at, who in enumerate(PEOPLE)
        for form, values in (("code", CODES), ("class", WORDS[CODES]))
    }
    assert answers(suggested(ITEMS.assign(**columns))[0]) == list(WORDS[CODES].ravel())


@pytest.mark.parametrize(
    "names",
    [("doc_id", "sent_id"), ("dialogue", "turn"), ("story_id", "system"), ("id", "line_no")],
)
@pytest.mark.parametrize("label", ["label", "score"])
def test_item_of_two_columns(suggested, names, label):
    ids = pd.DataFrame({names[0]: [f"d{n // 4}" for n in range(SIZE)], names[1]: [*range(4)] * 10})
    pilot, _ = suggested(long(ids, **{label: CODES.ravel()}))
    assert (answers(pilot), set(pilot.items["task"])) == ([*map(str, CODES.ravel())], {""})


def test_item_of_two_columns_in_a_crowd_where_nobody_meets_a_document_twice(suggested):
    ids = pd.DataFrame({"doc_id": [f"d{n // 4}" for n in range(SIZE)], "sent_id": [*range(4)] * 10})
    table = long(ids, label=CODES.ravel()).assign(annotator=[f"w{n % 23}" for n in range(120)])
    assert suggested(table)[1] == {"item": ["doc_id", "sent_id"]}
    again = long(label=CODES.ravel(), hit_id=[n // 2 for n in range(120)])
    assert suggested(again)[1] == {}


@pytest.mark.parametrize("name", ["criterion", "aspect", "Frage"])
@pytest.mark.parametrize("has_ids", [True, False])
def test_column_of_questions_is_suggested_as_the_task(suggested, name, has_ids):
    asked = ITEMS.loc[np.arange(SIZE) // 2].reset_index(drop=True).iloc[:, int(not has_ids) :]
    pilot, first = suggested(
        long(asked.assign(**{name: ["clear", "brief"] * 20}), rating=CODES.ravel())
    )
    assert (first, len(pilot.items), len(pilot.labels)) == ({"task": name}, SIZE, 3 * SIZE)


@pytest.mark.parametrize(
    "names",
    [["Heat", "Light", "Noise", "Smell"], ["q1", "q2", "q3", "q4"],
     ["label_heat", "label_light", "label_noise", "label_smell"]],
)  # fmt: skip
@pytest.mark.parametrize("marks", [(1, 0), ("x", ""), ("Yes", "No"), (True, False)])
def test_file_for_each_person_with_tick_columns(suggested, names, marks):
    table = long(**ticked(names, *marks))
    pilot, first = suggested(
        *(own.drop(columns="annotator") for _, own in table.groupby("annotator"))
    )
    classes = [name.removeprefix("label_") for name in names]
    assert (first, [*map(classes_in, answers(pilot))]) == (SETS, sets_of(classes))


@pytest.mark.parametrize("names", [("fluency", "adequacy"), ("q1", "q2"), ("label_a", "label_b")])
def test_file_for_each_person_with_several_questions(suggested, names):
    tables = [
        wide(np.c_[own, np.minimum(own + n % 2, 4)], names) for n, own in enumerate(CODES.T, 1)
    ]
    pilot, first = suggested(*tables)
    assert (first, answers(pilot)) == ({"label": names[0]}, [*map(str, CODES.ravel())])


def test_halves_and_copies_of_a_wide_table_are_not_people(suggested):
    table = wide(WORDS[CODES], ["ann", "bo", "cy"])
    for files in (table[:25], table[15:]), (table, table.replace({"ann": {"x": "oak"}})):
        pilot, first = suggested(*files)
        assert (first, answers(pilot)) == ({}, list(WORDS[CODES].ravel()))


@pytest.mark.parametrize(
    "names",
    [
        ["Cost, fees or refunds", "Waiting", "Wear, loss, or breakage", "Manners"],
        ["cost, fees", "waiting", "manners", "wear, loss"],
        ["Noise, inside", "Noise, outside", "Smell, inside", "Heat"],
        ["Cost (fees, refunds)", "Waiting", "Manners", "Other (say what, briefly)"],
        ["Heat", "light", "Noise", "smell"],
    ],
)
@pytest.mark.parametrize("joint", [", ", "; ", ";"])
@pytest.mark.parametrize("options", [SETS, {}])
def test_commas_inside_names(suggested, names, joint, options):
    cells = [
        joint.join(np.array(names)[row]) + ";" * (joint == ";") for row in TICKS.reshape(-1, 4)
    ]
    pilot, _ = suggested(long(label=cells), **options)
    assert [*map(classes_in, answers(pilot))] == sets_of(names)


def test_sets_are_noticed_where_no_class_is_given_alone(suggested):
    cells = ["Heat;Light;", "Light;Noise;", "Noise;Heat;"] * SIZE
    assert suggested(long(label=cells))[1] == SETS


def test_single_classes_with_commas_are_no_sets(suggested):
    names = np.array(["Yes, fully", "Yes, partly", "No, fully", "No, partly", "Yes"])
    pilot, first = suggested(long(label=names[CODES].ravel()))
    assert (first, answers(pilot)) == ({}, list(names[CODES].ravel()))


@pytest.mark.parametrize(
    "names",
    [["Heat", "Light", "Noise", "Price"], ["Date wrong", "Heat", "Light", "Comment needed"],
     ["Heat", "Light", "Noise", "Model error"]],
)  # fmt: skip
def test_tick_columns_whatever_their_names(suggested, names):
    table = long(**ticked(names), split=np.repeat([0, 1], 60))
    pilot, _ = suggested(table, **SETS)
    assert [*map(classes_in, answers(pilot))] == sets_of(names)
    assert 'left out "split"' in " ".join(pilot.reading.warnings)


@pytest.mark.parametrize(
    ("name", "values"),
    [("yes_no_maybe", ["yes", "no", "maybe"]), ("sure.unclear", [0] * 20 + [1] * 9 + ["unclear"])],
)
def test_three_way_answer_is_no_tick(suggested, name, values):
    table = long(**{name: values * (120 // len(values))}, **ticked("ABCD"))
    assert [*map(classes_in, answers(suggested(table, **SETS)[0]))] == sets_of([*"ABCD"])


AGREE = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]


@pytest.mark.parametrize(
    "scale", [AGREE, [*"12345"], ["Never", "Rarely", "Often", "Always", "Always"]]
)
@pytest.mark.parametrize("strays", [["Not applicable"], ["Don't know", "Prefer not to say"]])
def test_what_is_off_the_scale_is_suggested_as_missing(suggested, scale, strays):
    values = np.array(scale, object)[CODES]
    values[: len(strays), 0] = strays
    assert suggested(wide(values), kind="ordinal")[1] == {"missing": strays}


def test_slip_on_a_scale_is_renamed_and_another_word_is_not_dropped(suggested):
    values = np.array(AGREE, object)[CODES]
    values[0, 0] = "Nuetral"
    assert suggested(wide(values), kind="ordinal")[1] == {"rename": {"Nuetral": "Neutral"}}
    own = np.array(["poor", "fair", "good", "superb", "good"])[CODES]
    assert suggested(wide(own), kind="ordinal")[1] == {}


@pytest.mark.parametrize("form", ["{} ({})", "{} - {}", "{}: {}", "{}. {}", "{1} ({0})"])
@pytest.mark.parametrize("column", ["r3", "gpt4_label", "gold"])
def test_numbers_beside_worded_ratings_are_on_their_scale(suggested, form, column):
    worded = np.array([form.format(*point) for point in enumerate(WORDS)])
    pilot, _ = suggested(wide(worded[CODES[:, :2]], ["r1", "r2"], **{column: CODES[:, 2]}))
    given = pilot.items["gold"] if column == "gold" else pilot.labels["label"][-SIZE:]
    assert (set(given), len(pilot.labels)) == (set(worded), (2 if column == "gold" else 3) * SIZE)


@pytest.mark.parametrize(
    ("usual", "own", "is_slip"),
    [
        ("negative", "negitive", True),
        ("neutral", "nuetral", True),
        ("off topic", "off-topic", True),
        ("spam", "sapm", True),
        ("relevant", "irrelevant", False),
        ("category 1", "category 2", False),
        ("category a", "category b", False),
        ("information", "infromation", True),
    ],
)
def test_one_persons_steady_misspelling_gets_a_warning(suggested, usual, own, is_slip):
    values = np.array([usual, *WORDS[1:]], object)[CODES]
    values[values[:, 2] == usual, 2] = own
    warnings = " ".join(suggested(wide(values))[0].reading.warnings)
    assert (f'--rename "{own}={usual}"' in warnings, "--rename" in warnings) == (is_slip, is_slip)


@pytest.mark.parametrize("start", [0, 1])
@pytest.mark.parametrize("first", ["", "rater"])
def test_numbered_header_over_raters_in_rows(suggested, start, first):
    table = pd.DataFrame(CODES.T + 1, columns=range(start, SIZE + start)).assign(Team=1)
    table.insert(0, first, PEOPLE if first else range(3))
    assert answers(suggested(table)[0]) == [*map(str, CODES.ravel() + 1)]


def passes(names):
    return [
        {"text": TEXTS[n], "_input_hash": n, "_task_hash": 10 * n + at, "label": name}
        | {"answer": "accept" if TICKS[n, who, at] else "reject", "_timestamp": 99 * at + n}
        | {"_annotator_id": PEOPLE[who], "_view_id": "classification"}
        for at, name in enumerate(names)
        for n in range(SIZE)
        for who in range(3)
    ]


@pytest.mark.parametrize("files", [lambda one: [one], lambda one: [one[:240], one[240:]]])
def test_yes_or_no_passes_are_one_set(suggested, files):
    pilot, _ = suggested(*files(passes("ABCD")), **SETS)
    assert [*map(classes_in, answers(pilot))] == sets_of([*"ABCD"])


def test_unfinished_passes_are_counted_and_not_read_as_no(suggested):
    pilot, _ = suggested(passes("ABCD")[:-5], **SETS)
    assert (len(pilot.labels), pilot.reading.dropped) == (115, {"not every class answered": 5})


def test_responses_in_cells_with_two_questions(suggested):
    def cells(codes):
        return [
            str(
                [
                    {"user_id": who, "value": int(code), "status": "submitted"}
                    for who, code in zip(PEOPLE, row, strict=True)
                ]
            )
            for row in codes
        ]

    pilot, first = suggested(ITEMS.assign(helpful=cells(CODES), polite=cells(4 - CODES)))
    assert (first, answers(pilot)) == ({"label": "helpful"}, [*map(str, CODES.ravel())])
