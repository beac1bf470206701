"""The study's comparison on every corpus with features. Needs the `embeddings` extra."""

from common import DATA, lead, points, print_table

import labelplan

CORPORA = {
    "semcor_verbs": {"simulate": 0.93, "step": 1},
    "parlasent_en": {"trials": 40},
    "parlasent_bcs": {"trials": 40},
    "sitent": {"budgets": [1]},  # only the full budget is shown
    "masc_senses": {},
    "verb_aspect": {},
    "sentence_polarity": {},
    "gwsd_stance": {},
    "crowdtruth_treat": {},
}


def row(name, **options):
    found = labelplan.replay(DATA / name, strategies="single,adjudicate,discard", **options)
    cells = [points(found.strategies["single"].score_at_full_budget)]
    for other, gaps in found.comparisons.items():
        own = found.strategies[other]
        cells.append(lead(gaps.gap_at_full_budget) + " m" * own.modelled + " c" * own.circular)
    return f"`{name}`", found.setup.features, found.setup.scored_against, *cells


def rows():
    for name, options in CORPORA.items():
        yield row(name, features="tfidf", **options)
        if name != "parlasent_bcs":  # the default encoder reads English
            yield row(name, features="embeddings", **options)
    yield row("music_genre")
    name, *cells = row(
        "sentence_polarity", features="tfidf", item_price=5 * labelplan.Prices().label_price
    )
    yield f"{name}, an item costs 5 labels", *cells


if __name__ == "__main__":
    header = [
        "Corpus",
        "Features",
        "Scored against",
        "single, %",
        "Lead over adjudicate",
        "Lead over discard",
    ]
    print_table(header, rows())
