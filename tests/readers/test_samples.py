"""Every sample export reads to the labels and gold stored beside it."""

import csv
from pathlib import Path

import pytest

from labelplan._core.errors import InputError
from labelplan._core.names import is_model_name
from labelplan._readers import ReadOptions, read, read_pool

SAMPLES = Path(__file__).resolve().parents[1] / "samples"

# folder: format, files, and the question where the export has several
EXPORTS = {
    "argilla_flat": ("argilla", ["records.json"], "topic"),
    "argilla_json": ("argilla", ["records.json"], "topic"),
    "cleanlab_wide": ("wide", ["labels.csv"], None),
    "crowd_kit": ("long", ["answers.csv", "ground_truth.csv"], None),
    "doccano_shared": ("doccano", ["all.jsonl"], None),
    "doccano_zip": ("doccano", ["export.zip"], None),
    "label_studio_csv": ("label-studio-flat", ["export.csv"], "topic"),
    "label_studio_enterprise": ("label-studio", ["export.json"], None),
    "label_studio_file_per_annotator": ("label-studio", ["a1.json", "a2.json"], None),
    "label_studio_json": ("label-studio", ["export.json"], "topic"),
    "label_studio_json_min": ("label-studio-flat", ["export.json"], "topic"),
    "mturk": ("mturk", ["batch_results.csv"], None),
    "mturk_several_items_per_hit": ("mturk", ["batch_results.csv"], None),
    "prodigy_binary": ("prodigy", ["pilot.jsonl"], None),
    "prodigy_choice": ("prodigy", ["pilot.jsonl"], None),
    "prodigy_review": ("prodigy", ["final.jsonl"], None),
    "sagemaker": ("sagemaker", ["."], None),
    "senseval": ("senseval", ["corpus.xml", "a1.key", "a2.key", "gold.key"], None),
    "spreadsheet": ("wide", ["pilot.csv"], None),
    "toloka": ("toloka", ["assignments.tsv"], None),
}


def sample(folder, **options):
    _, files, question = EXPORTS[folder]
    options = ReadOptions(**{"label": question} | options)
    return read([SAMPLES / folder / name for name in files], options)


def by_people(pilot):
    return pilot.labels[~pilot.labels["annotator"].map(is_model_name)].to_numpy()[:, :3]


def expected(path):
    if not path.exists():
        return []
    with path.open(encoding="utf-8", newline="") as file:
        return sorted(map(tuple, list(csv.reader(file))[1:]))


def test_every_sample_is_listed():
    assert {path.name for path in SAMPLES.iterdir() if path.is_dir()} == {
        *EXPORTS,
        "import",
        "spans",
    }


@pytest.mark.parametrize("folder", EXPORTS)
def test_sample_gives_its_labels_and_gold(folder):
    pilot = sample(folder)
    gold = pilot.items.loc[pilot.items["gold"] != "", ["item", "gold"]]
    assert sorted(map(tuple, by_people(pilot))) == expected(SAMPLES / folder / "expected.csv")
    assert sorted(map(tuple, gold.to_numpy())) == expected(SAMPLES / folder / "expected_gold.csv")
    assert (pilot.reading.format, pilot.reading.kept) == (EXPORTS[folder][0], len(by_people(pilot)))
    assert pilot.items["item"].is_unique
    assert (pilot.items["text"] != "").all() or folder in ("cleanlab_wide", "crowd_kit")


def test_workbook_reads_as_its_csv():
    workbook, table = read(SAMPLES / "spreadsheet" / "pilot.xlsx"), sample("spreadsheet")
    assert workbook.items.equals(table.items)
    assert workbook.labels.equals(table.labels)


@pytest.mark.parametrize("folder", [name for name, (*_, question) in EXPORTS.items() if question])
def test_several_questions_are_not_mixed(folder):
    with pytest.raises(InputError, match=r'several questions: "topic".*"urgent".*--label "topic"'):
        sample(folder, label=None)


@pytest.mark.parametrize("name", ["Answer.category.label", "category.label", "Category"])
def test_question_is_found_by_its_column_or_its_short_name(name):
    assert sample("mturk", label=name).reading.columns["label"] == "category.label"


def test_unknown_question_lists_the_known_ones():
    with pytest.raises(InputError, match=r'no question "tone".*"topic", "urgent"'):
        sample("label_studio_json", label="tone")


def test_dropped_annotations_are_counted_by_reason():
    assert sample("label_studio_json").reading.dropped == {
        "skipped": 2,
        "changed answer": 1,
        "draft": 1,
        "model output": 1,
        "empty answer": 2,
        "several labels in one answer": 1,
    }
    assert sample("toloka").reading.dropped == {"rejected": 5, "expired": 5}


@pytest.mark.parametrize(
    ("folder", "answers"),
    [
        ("label_studio_json", [["106", "llm:m1", "billing", 0.6]]),
        ("argilla_json", [[item, "llm:m1", "billing", 0.7] for item in ("t06", "t08")]),
        ("argilla_flat", [[item, "llm:m1", "billing", 0.7] for item in ("t06", "t08")]),
        ("sagemaker", [["9", "llm:auto-labeling", "account", 0.9]]),
    ],
)
def test_models_answers_are_kept_under_their_own_name(folder, answers):
    labels = sample(folder).labels
    assert labels[labels["annotator"].map(is_model_name)].to_numpy().tolist() == answers


def test_unlabelled_items_stay():
    pilot = sample("label_studio_json")
    assert set(pilot.items["item"]) - set(pilot.labels["item"]) == {"110"}


def test_rewards_and_times_are_for_one_label():
    reading = sample("mturk_several_items_per_hit").reading
    assert (reading.median_reward, reading.median_seconds) == (0.05, 15)
    assert sample("label_studio_json").reading.median_seconds < 15


@pytest.mark.parametrize(
    ("folder", "words"),
    [
        ("argilla_json", "drafts and discarded"),
        ("doccano_shared", "Agreement cannot be measured"),
        ("label_studio_csv", "--adjudicator"),
        ("senseval", '"gold" as gold'),
        ("spreadsheet", '"Billing ", "billing" as "billing"'),
        ("toloka", "control tasks"),
    ],
)
def test_trap_is_reported(folder, words):
    assert words in " ".join(sample(folder).reading.warnings)


def test_named_adjudicator_restores_the_gold_of_a_flat_export():
    flat, full = sample("label_studio_csv", adjudicator="9"), sample("label_studio_json")
    assert flat.items.equals(full.items)
    assert "9" not in set(flat.labels["annotator"])


def test_data_field_can_be_the_item():
    assert sample("label_studio_json", item="ref").items["item"][0] == "t01"


def test_senseval_marks_each_head_and_keeps_odd_characters():
    items = sample("senseval").items.set_index("item")
    heads = [row.text[row.target_start : row.target_end] for row in items.itertuples()]
    assert heads == ["draw", "draws", "drew", "draw", "drew", "bank", "bank", "bank", "bank"]
    assert items.loc["draw.v.2", "text"] == "The fair draws crowds from R & D teams."
    assert items.loc["draw.v.3", "text"] == "They drew a circle — a small one."
    assert items.loc["bank.n.3", ["task", "target_start"]].tolist() == ["bank.n", 4]
    assert items.loc["bank.n.3", "text"].endswith("café.")


@pytest.mark.parametrize("path", sorted((SAMPLES / "import").iterdir()), ids=lambda path: path.name)
def test_import_file_is_a_pool(path):
    pool = read_pool(path, ReadOptions(label="topic", annotator="coder"))
    assert list(pool.items["item"]) == [f"t0{number}" for number in range(1, 9)]
    assert pool.items["text"][5] == "The café order went to the wrong floor."
    assert pool.labels.empty
