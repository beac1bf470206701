"""The back-test's corpora, the ways in which each is used, and how a pilot is made imperfect."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from common import DATA

from labelplan._annotators import Simulation
from labelplan._metrics import make_metric
from labelplan._readers import read
from labelplan._replay.experiment import prepare
from labelplan._replay.settings import Settings

STUDY = ("single", "adjudicate", "discard")
VOTING = (*STUDY, "tiebreak", "vote-3", "selective")
IMPERFECT = ("no gold", "gold on disputes", "10-30% overlap", "one label")
MAX_ITEMS = 10_500  # enough for 16 times a pilot of 500


@dataclass(frozen=True)
class Corpus:
    name: str
    family: str  # corpora that share texts, which are left out of the priors together
    features: str = "tfidf"
    strategies: tuple = STUDY
    for_sale: int | None = None  # labels an item; the majority of the others becomes gold
    task_size: int | None = None  # pilot items in each task, where there are many
    annotators: str = ""  # how the names of those who are bought begin
    rare_class: str | None = None


@dataclass(frozen=True)
class Use:
    """A corpus under one metric and condition, and how many pilots of each size it gives."""

    corpus: Corpus
    metric: str
    pilots: tuple  # of (items, how many)
    condition: str = "whole"

    @property
    def key(self):
        parts = self.corpus.name, self.corpus.features, self.metric, self.condition
        return " ".join(parts).replace(":", " ")


# The corpora of the first release's back-test, on which its intervals' width is known.
FIRST_CORPORA = [
    Corpus("parlasent_en", "ParlaSent"),
    Corpus("sentence_polarity", "sentence_polarity"),
    Corpus("crowdtruth_treat", "crowdtruth_treat", for_sale=3),
    Corpus("gwsd_stance", "GWSD", for_sale=3),
    Corpus("sitent", "sitent", for_sale=2),
    Corpus("parlasent_en_6class", "ParlaSent"),
    Corpus("parlasent_bcs", "ParlaSent"),
    Corpus("music_genre", "music_genre", "numbers"),
    Corpus("semcor_verbs", "semcor_verbs", "window", task_size=100),
    # With two labels and no gold there is no adjudicator to test against.
    Corpus("masc_senses", "masc_senses", "window", strategies=("single", "discard"), task_size=100),
    Corpus("verb_aspect", "verb_aspect", strategies=("single", "discard"), task_size=25),
]
CORPORA = [
    *FIRST_CORPORA,
    Corpus("popquorn_offensiveness", "popquorn_offensiveness"),
    Corpus("movie_ratings", "movie_ratings"),
    Corpus("convabuse", "convabuse", rare_class="abusive"),
    Corpus("davidson_hate", "davidson_hate", rare_class="hate"),
    Corpus("circa", "circa"),
    Corpus("labelme", "labelme", features="vectors"),
    Corpus("politeness", "politeness", annotators="crowd:"),
    Corpus("media_bias", "media_bias", annotators="crowd:"),
    Corpus("cebab", "cebab", annotators="crowd:"),
    Corpus("gwsd_agrees", "GWSD", annotators="crowd:"),
    Corpus("policlaim", "policlaim", annotators="expert:"),
]
_ALSO_EMBEDDED = ("politeness", "media_bias", "cebab", "policlaim")
# The first three, and those large enough that have three real labels an item for a vote.
_IN_EVERY_CONDITION = (*(own.name for own in CORPORA[:3]), "politeness", "circa", "davidson_hate")


def uses():
    usual, few = ((500, 8), (200, 4)), ((500, 4),)
    single_task = [corpus for corpus in CORPORA if not corpus.task_size]
    rare = [corpus for corpus in CORPORA if corpus.rare_class]
    embedded = CORPORA[:4] + [corpus for corpus in CORPORA if corpus.name in _ALSO_EMBEDDED]
    for corpus in CORPORA:
        yield Use(corpus, "accuracy", ((500, 8),) if corpus.task_size else (*usual, (1000, 2)))
        yield Use(corpus, "macro-f1", few if corpus.task_size else usual)
    for corpus in rare:
        yield Use(corpus, f"f1:{corpus.rare_class}", ((500, 16), (200, 4), (1000, 4)))
        yield Use(corpus, f"average-precision:{corpus.rare_class}", ((500, 6),))
        yield Use(corpus, f"recall:{corpus.rare_class}", ((500, 6),))
    for corpus in CORPORA[0], CORPORA[4], *rare:
        yield Use(corpus, "balanced-accuracy", few)
    for corpus in embedded:
        yield Use(replace(corpus, features="embeddings"), "accuracy", usual)
        yield Use(replace(corpus, features="tfidf+embeddings"), "accuracy", (*few, (200, 2)))
    for corpus in embedded[0], embedded[2], embedded[4]:
        yield Use(replace(corpus, features="tfidf+embeddings"), "macro-f1", few)
        yield Use(replace(corpus, features="embeddings"), "macro-f1", few)
    for index, corpus in enumerate(single_task):
        metric = ("accuracy", "macro-f1")[index % 2]
        metric = f"f1:{corpus.rare_class}" if corpus in rare else metric
        yield Use(corpus, metric, (*few, (200, 2)), "shuffled")
    for corpus in (own for own in CORPORA if own.name in _IN_EVERY_CONDITION):
        voting = replace(corpus, strategies=VOTING)
        yield Use(voting, "accuracy", usual[:1], "with selective and votes")
        yield from (Use(corpus, "accuracy", usual[:1], condition) for condition in IMPERFECT)


def load(use, rng):
    """The whole corpus, ready for trials."""
    corpus = use.corpus
    pilot = read(DATA / corpus.name)
    bought = pilot.labels["annotator"].str.startswith(corpus.annotators)
    pilot = replace(pilot, labels=pilot.labels[bought].reset_index(drop=True))
    if corpus.for_sale:
        pilot = _gold_from_spare_votes(pilot, corpus.for_sale)
    if use.condition == "shuffled":
        pilot = _shuffled(pilot, rng)
    settings = Settings(
        strategies=corpus.strategies,
        features=corpus.features,
        metric=make_metric(use.metric),
        test_share=0.2,
        max_items=MAX_ITEMS,
    )
    if corpus.name == "semcor_verbs":
        settings = replace(settings, simulation=Simulation(0.93), top_tasks=15)
    return prepare(pilot, settings)


def _shuffled(pilot, rng):
    """Each item takes another's text or numbers, so that nothing can be learned."""
    order = rng.permutation(len(pilot.items))
    shown = {
        name: pilot.items[name].to_numpy()[order] for name in ("text", "target_start", "target_end")
    }
    numbers = None if pilot.numbers is None else pilot.numbers[order]
    return replace(pilot, items=pilot.items.assign(**shown), numbers=numbers)


def _gold_from_spare_votes(pilot, for_sale):
    labels = pilot.labels.sample(frac=1, random_state=0)
    turn = labels.groupby("item").cumcount()
    spare = labels[turn >= for_sale]
    support = spare.groupby(["item", "label"])["label"].transform("size")
    gold = spare.loc[support.groupby(spare["item"]).idxmax()].set_index("item")["label"]
    items = pilot.items[pilot.items["item"].isin(gold.index)].reset_index(drop=True)
    labels = labels[(turn < for_sale) & labels["item"].isin(gold.index)].reset_index(drop=True)
    return replace(pilot, items=items.assign(gold=items["item"].map(gold)), labels=labels)


def hide(pilot, condition, rng):
    """The pilot with some of its labels and gold hidden."""
    if condition not in IMPERFECT:
        return pilot
    labels = pilot.labels.sample(frac=1, random_state=rng)
    turn, gold = labels.groupby("item").cumcount(), pilot.items["gold"]
    if condition == "gold on disputes":
        labels = labels[turn < 2]
        disputed = pilot.items["item"].map(labels.groupby("item")["label"].nunique()) > 1
        gold = gold.where(disputed, "")
    else:
        gold = ""
        if condition == "no gold":
            labels = labels[turn < 2]
        else:
            share = rng.uniform(0.1, 0.3) if condition == "10-30% overlap" else 0
            twice = pd.Series(rng.random(len(pilot.items)) < share, index=pilot.items["item"])
            labels = labels[turn <= labels["item"].map(twice).astype(int)]
    return replace(pilot, items=pilot.items.assign(gold=gold), labels=labels.reset_index(drop=True))


def subset(pilot, rows):
    items = pilot.items.iloc[np.sort(rows)]
    labels = pilot.labels[pilot.labels["item"].isin(items["item"])].reset_index(drop=True)
    numbers = None if pilot.numbers is None else pilot.numbers[items.index]
    return replace(pilot, items=items.reset_index(drop=True), labels=labels, numbers=numbers)
