"""What `merge` leaves among a pilot's files is not read as one more annotator's."""

import pytest

import labelplan
from labelplan._readers import read

TAGS = "Ada B-PER\nran O\n\nBo {}\nsat O\n\n"


def pilot_in(folder, names=("ann.conll", "bo.conll")):
    for name, tag in zip(names, ("B-PER", "O"), strict=True):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(TAGS.format(tag))
    return folder


def annotators(source):
    return set(read(source).labels["annotator"])


@pytest.mark.parametrize("ending", ["conll", "csv", "jsonl"])
def test_merged_labels_are_left_out(tmp_path, ending):
    out = pilot_in(tmp_path) / f"train.{ending}"
    for _ in range(2):  # the second would refuse to replace an input
        labelplan.merge(tmp_path, out=out)
        assert annotators(tmp_path) == {"ann", "bo"}


@pytest.mark.parametrize("name", ["train.conll", "merged/train.conll"])
def test_merged_tags_are_left_out_beside_a_folder_for_each_person(tmp_path, name):
    labelplan.merge(pilot_in(tmp_path, ("ann/one.conll", "bo/one.conll")), out=tmp_path / name)
    assert annotators(tmp_path) == {"ann", "bo"}


def test_a_persons_tags_are_read_even_if_the_merge_equals_them(tmp_path):
    labelplan.merge(pilot_in(tmp_path), out=tmp_path / "train.conll")
    merged = (tmp_path / "train.conll").read_bytes()
    assert merged in {(tmp_path / name).read_bytes() for name in ("ann.conll", "bo.conll")}
    assert annotators(tmp_path) == {"ann", "bo"}


def test_merged_tags_are_read_if_named_or_changed(tmp_path):
    labelplan.merge(pilot_in(tmp_path), out=(out := tmp_path / "cy.conll"))
    assert annotators(out) == {"cy"}
    out.write_text(TAGS.format("B-ORG"))
    assert annotators(tmp_path) == {"ann", "bo", "cy"}
