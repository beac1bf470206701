"""`evaluate`: models and judges against gold or people."""

import numpy as np
import pandas as pd
import pytest
from estimate_support import World
from project_support import GOLD, ITEMS, fill_round, start
from sklearn import metrics
from statsmodels.stats.proportion import proportion_confint
from support import synthetic_table

import labelplan

TABLE = synthetic_table(items=300, annotators=3, accuracy=0.8)
GOLD_OF = TABLE.drop_duplicates("item").set_index("item")["gold"]


def model(name, accuracy, seed=1):
    rng = np.random.default_rng(seed)
    guesses = rng.choice(["c0", "c1", "c2"], len(GOLD_OF))
    said = GOLD_OF.where(rng.random(len(GOLD_OF)) < accuracy, guesses)
    return pd.DataFrame({"item": GOLD_OF.index, "annotator": name, "label": said.to_numpy()})


def test_on_a_random_sample_it_equals_scikit_learn():
    given = model("", 0.7)[["item", "label"]]
    found = labelplan.evaluate(TABLE, predictions=given).models["predictions"]
    true, said = GOLD_OF.to_numpy(object), given["label"].to_numpy(object)
    right = int((true == said).sum())
    assert found.accuracy.value == pytest.approx(metrics.accuracy_score(true, said))
    assert (found.accuracy.low, found.accuracy.high) == pytest.approx(
        proportion_confint(right, 300, 0.1, "wilson")
    )
    assert found.baseline == pytest.approx(GOLD_OF.value_counts().max() / 300)
    ours = [
        [own.precision.value, own.recall.value, own.f1.value, own.items]
        for own in found.by_class.values()
    ]
    assert np.transpose(ours) == pytest.approx(
        np.array(metrics.precision_recall_fscore_support(true, said))
    )
    confusion = metrics.confusion_matrix(true, said)
    assert pd.DataFrame(found.confusion).T.to_numpy() == pytest.approx(confusion)
    recall = found.by_class["c0"].recall
    assert (recall.low, recall.high) == pytest.approx(
        proportion_confint(confusion[0, 0], confusion[0].sum(), 0.1, "wilson")
    )


def test_a_judge_with_one_answer_fails_however_accurate_it_is():
    world = World(share=0.04, pilot=400)
    people = [world.pilot, world.pilot.assign(annotator="ben")]
    found = labelplan.evaluate([*people, world.pool[:400].assign(label="safe")]).models["llm:m"]
    assert found.accuracy.value > 0.94 and not found.beats_baseline
    assert found.beside_person.can_replace is False
    assert found.by_class["unsafe"].precision is None and found.by_class["unsafe"].recall.value == 0


def test_two_models_get_a_paired_gap_and_each_is_set_beside_a_person():
    good, poor = model("llm:good", 0.9), model("llm:poor", 0.3)
    found = labelplan.evaluate([TABLE.drop(columns="gold"), poor, good])
    assert list(found.models) == ["llm:good", "llm:poor"] and found.against == "people"
    assert [own.beside_person.can_replace for own in found.models.values()] == [True, False]
    votes = TABLE.pivot(index="item", columns="annotator", values="label").to_numpy(object)
    peers = np.mean([votes[:, a] == votes[:, b] for a, b in ((0, 1), (0, 2), (1, 2))])
    beside = found.models["llm:good"].beside_person
    assert beside.person.value == pytest.approx(peers)
    assert beside.model.value == pytest.approx((votes == good[["label"]].to_numpy(object)).mean())
    # Nearly the same answers, so the gap is far surer than either accuracy.
    (gap,) = labelplan.evaluate([TABLE, good, model("llm:near", 0.85)]).gaps
    assert gap.value > 0 and gap.high - gap.low < 0.03


def test_a_stratified_sample_is_weighted_back_to_the_pool():
    world = World(share=0.05, accuracy=0.93)
    files, _ = world.sample(budget=500)
    found = labelplan.evaluate(files, pool=world.pool, by="system").models["llm:m"]
    true, said = (
        world.truth.to_numpy(object) == "unsafe",
        world.pool["label"].to_numpy(object) == "unsafe",
    )
    rare = found.by_class["unsafe"]
    assert rare.precision.low < metrics.precision_score(true, said) < rare.precision.high
    assert rare.recall.low < metrics.recall_score(true, said) < rare.recall.high
    assert found.accuracy.value == pytest.approx((true == said).mean(), abs=0.02)
    assert sum(own.items for own in found.groups.values()) == found.items == 600


def test_predictions_are_matched_by_id_or_by_text_and_missing_ones_are_counted():
    given = model("", 0.7).merge(TABLE.drop_duplicates("item")[["item", "text"]])
    usual = labelplan.evaluate(TABLE, predictions=given[["item", "label"]]).models
    for other in (
        given[["text", "label"]][::-1],
        given[["item", "label"]].rename(columns={"label": "prediction"}),
    ):
        assert labelplan.evaluate(TABLE, predictions=other).models == usual
    found = labelplan.evaluate(TABLE, predictions=given[["item", "label"]][:250])
    assert found.models["predictions"].items == 250 and "50 labelled" in found.basis.warnings[0]
    with pytest.raises(labelplan.InputError, match="Spell the classes alike"):
        labelplan.evaluate(
            TABLE, predictions=given[["item"]].assign(label=["LABEL_0", "LABEL_1"] * 150)
        )


def test_a_project_scores_its_learner_and_predictions_on_the_test_set(tmp_path):
    folder = tmp_path / "p"
    start(folder, budget=60, test_precision=0.1, strategy="single", strategies="single")
    for number in 1, 2:
        fill_round(number, folder)
        labelplan.next(folder)
    labelplan.merge(folder)
    test = pd.read_json(folder / "test.jsonl", lines=True, dtype=False)
    found = labelplan.evaluate(folder, predictions=ITEMS.assign(label=ITEMS["text"].map(GOLD)))
    assert found.items == len(test) > 20 and found.models["predictions"].accuracy.value == 1
    assert 0.5 < found.models["learner"].accuracy.value < 1
