"""Single, adjudicate and discard at equal cost, under TF-IDF, a frozen and a fine-tuned encoder.

Each finished fit adds a row to the results, and a rerun makes only the missing fits. `--table`
prints the rows that exist, and needs neither PyTorch nor the corpora.

Splits and purchases are made here, without labelplan, so that stored rows outlive changes to it.
The encoder and its training are labelplan's. After changing any of them, start a new results file.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from common import DATA, points, print_table
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from scipy.stats import t
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from labelplan._encoder.recipe import Recipe

Ints = NDArray[np.int64]

RESULTS = Path(__file__).resolve().parent / "results" / "finetuning.csv"
CORPORA = ("parlasent_en", "sentence_polarity", "circa")
STRATEGIES = ("single", "adjudicate", "discard")
SPLITS = 5
TEST_ITEMS = 1_000
LABEL_PRICE, ADJUDICATION_PRICE = 833, 1_000  # the study's, in hundredths of a cent to sum exactly
BUDGET = 1_600 * LABEL_PRICE
LEVEL = 0.9
RECIPE = Recipe(max_tokens=64)  # that of --learner finetune, on fewer tokens to save time

KEY = ["corpus", "split", "learner", "strategy"]
COLUMNS = [*KEY, "items_bought", "items_trained_on", "accuracy", "seconds", "test_share"]


@dataclass(frozen=True)
class Corpus:
    texts: list[str]
    gold: Ints  # scores the test items, and is the adjudicator's answer
    votes: Ints  # [item, label for sale], padded with -1
    classes: int

    # As in labelplan, features come from all of the texts and none of the labels.
    @cached_property
    def tfidf(self) -> csr_matrix:
        return TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit_transform(self.texts)

    @cached_property
    def embeddings(self) -> NDArray[np.float32]:
        from labelplan._encoder.network import load_encoder

        return np.asarray(normalize(load_encoder(RECIPE).embed(self.texts)))


@dataclass(frozen=True)
class Trial:
    test: Ints
    offered: Ints  # training items, in the order in which every strategy buys them
    first: Ints  # their labels
    second: Ints


@dataclass(frozen=True)
class Purchase:
    items_bought: int
    rows: Ints
    labels: Ints


@cache
def load(folder: Path) -> Corpus:
    """Where there is no gold, two labels an item are for sale and the others' majority is gold."""
    items, labels = (
        pd.read_csv(folder / name, dtype=str, keep_default_na=False)
        for name in ("items.csv", "labels.csv")
    )
    classes = pd.Index(sorted(set(labels["label"])))
    labels = labels.iloc[np.random.default_rng(0).permutation(len(labels))]
    rows = pd.Index(items["item"]).get_indexer(pd.Index(labels["item"]))
    turns = labels.groupby("item").cumcount().to_numpy()
    votes = np.full((len(items), turns.max() + 1), -1)
    votes[rows, turns] = classes.get_indexer(pd.Index(labels["label"]))
    gold = classes.get_indexer(pd.Index(items["gold"]))
    if (gold < 0).all():
        votes, gold = votes[:, :2], majority(votes[:, 2:])
    if (gold < 0).any() or (votes[:, 1] < 0).any():
        raise SystemExit(f"Every item of {folder} needs two labels, and gold or a spare label.")
    return Corpus(items["text"].tolist(), gold, votes, len(classes))


def majority(votes: Ints) -> Ints:
    """Each row's commonest vote. A tie goes to the earliest, which is random in shuffled votes."""
    support = (votes[:, :, None] == votes[:, None, :]).sum(axis=2) * (votes >= 0)
    return np.asarray(votes[np.arange(len(votes)), support.argmax(axis=1)])


def draw_trial(corpus: Corpus, split: int) -> Trial:
    """A test set with all copies of its texts, and two random labels for every other item."""
    rng = np.random.default_rng([1, split])
    plain = [" ".join(text.casefold().split()) for text in corpus.texts]
    distinct, text_of = np.unique(plain, return_inverse=True)
    rank = rng.permutation(len(distinct))[text_of]
    tested = rank <= np.sort(rank)[TEST_ITEMS - 1]
    offered = rng.permutation(np.flatnonzero(~tested))
    votes = corpus.votes[offered]
    order = np.where(votes >= 0, rng.random(votes.shape), np.inf).argsort(axis=1)
    first, second = np.take_along_axis(votes, order[:, :2], axis=1).T
    return Trial(np.flatnonzero(tested), offered, first, second)


def buy(strategy: str, corpus: Corpus, trial: Trial) -> Purchase:
    agree = trial.first == trial.second
    one_label = np.full(len(agree), LABEL_PRICE)
    labels, costs = {
        "single": (trial.first, one_label),
        "adjudicate": (
            np.where(agree, trial.first, corpus.gold[trial.offered]),
            2 * one_label + ADJUDICATION_PRICE * ~agree,
        ),
        "discard": (np.where(agree, trial.first, -1), 2 * one_label),
    }[strategy]
    if costs.sum() < BUDGET:
        raise SystemExit(f"{len(costs)} training items are too few for {strategy}'s budget.")
    bought = costs.cumsum() <= BUDGET
    kept = bought & (labels >= 0)
    return Purchase(int(bought.sum()), trial.offered[kept], labels[kept])


def predict_tfidf(corpus: Corpus, purchase: Purchase, test: Ints, seed: int) -> Ints:
    svm = LinearSVC(random_state=seed).fit(corpus.tfidf[purchase.rows], purchase.labels)
    return np.asarray(svm.predict(corpus.tfidf[test]))


def predict_frozen(corpus: Corpus, purchase: Purchase, test: Ints, seed: int) -> Ints:
    svm = LinearSVC(random_state=seed).fit(corpus.embeddings[purchase.rows], purchase.labels)
    return np.asarray(svm.predict(corpus.embeddings[test]))


def predict_finetuned(corpus: Corpus, purchase: Purchase, test: Ints, seed: int) -> Ints:
    from labelplan._encoder.network import finetune

    texts = [corpus.texts[row] for row in purchase.rows]
    model = finetune(texts, purchase.labels, np.ones(len(texts)), corpus.classes, RECIPE, seed)
    return np.asarray(model.log_chances([corpus.texts[row] for row in test]).argmax(axis=1))


LEARNERS: dict[str, Callable[[Corpus, Purchase, Ints, int], Ints]] = {
    "tfidf": predict_tfidf,
    "frozen": predict_frozen,
    "fine-tuned": predict_finetuned,
}


def run(data: Path, results: Path, splits: int) -> None:
    """Make the missing fits, split by split, so that an unfinished run is still balanced.

    `seconds` is CPU time. A linear learner's first fit on a corpus includes making its features.
    """
    if not results.exists():
        results.parent.mkdir(parents=True, exist_ok=True)
        results.write_text(",".join(COLUMNS) + "\n", encoding="utf-8")
    done = set(pd.read_csv(results)[KEY].itertuples(index=False, name=None))
    for split, name, learner, strategy in product(range(splits), CORPORA, LEARNERS, STRATEGIES):
        key = (name, split, learner, strategy)
        if key in done:
            continue
        corpus = load(data / name)
        trial = draw_trial(corpus, split)
        purchase = buy(strategy, corpus, trial)
        start = time.process_time()
        predicted = LEARNERS[learner](corpus, purchase, trial.test, split)
        measured = (
            purchase.items_bought,
            len(purchase.rows),
            f"{np.mean(predicted == corpus.gold[trial.test]):.4f}",
            f"{time.process_time() - start:.1f}",
            f"{len(trial.test) / len(corpus.texts):.4f}",
        )
        row = ",".join(map(str, (*key, *measured)))
        with results.open("a", encoding="utf-8") as file:
            print(row, file=file)
        print(row, flush=True)


def lead(gaps: NDArray[np.float64], test_share: float) -> str:
    """The mean of paired gaps, in points, with the half-width of its 90% interval.

    Splits share items, so the mean's variance is (1 / splits + test items / other items) times
    the variance between them (Nadeau and Bengio 2003).
    """
    mean, splits = f"{100 * gaps.mean():+z.1f}", len(gaps)
    if splits == 1:
        return mean
    variance = gaps.var(ddof=1) * (1 / splits + test_share / (1 - test_share))
    return f"{mean} ± {points(t.ppf((1 + LEVEL) / 2, splits - 1) * np.sqrt(variance))}"


def finished(fits: pd.DataFrame) -> pd.DataFrame:
    """A corpus's split counts once all of its fits are made, so that every figure is paired."""
    made = fits.groupby(["corpus", "split"])["accuracy"].transform("size")
    return fits[made == len(LEARNERS) * len(STRATEGIES)]


def table(fits: pd.DataFrame) -> list[list[str]]:
    fits, rows = finished(fits), []
    for name, learner in product(CORPORA, LEARNERS):
        own = fits[(fits["corpus"] == name) & (fits["learner"] == learner)]
        if own.empty:
            continue
        scores = own.pivot(index="split", columns="strategy", values="accuracy")
        single, *others = scores[list(STRATEGIES)].to_numpy().T
        leads = [lead(single - other, own["test_share"].mean()) for other in others]
        rows.append([f"`{name}`", learner, str(len(single)), points(single.mean()), *leads])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", action="store_true", help="print the results and fit nothing")
    parser.add_argument("--results", type=Path, default=RESULTS, help="the CSV file of fits")
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of corpora")
    parser.add_argument("--splits", type=int, default=SPLITS, help="how many splits to fit")
    options = parser.parse_args()
    if not options.table:
        run(options.data, options.results, options.splits)
    elif not options.results.exists():
        parser.error(f"{options.results} does not exist. Run without --table to make it.")
    leads = [f"Lead over {strategy}" for strategy in STRATEGIES[1:]]
    header = ["Corpus", "Learner", "Splits", "single, %", *leads]
    print_table(header, table(pd.read_csv(options.results)))


if __name__ == "__main__":
    main()
