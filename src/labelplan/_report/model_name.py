"""The trained model in plain words, since every score holds for that model alone."""

from labelplan._replay.findings import Setup

_LEARNERS = {"svm": "a linear SVM"}
_ON_WORDS = {
    "tfidf": "word counts",
    "chars": "character counts",
    "window": "the words around the target",
    "wsd": "word-sense features",
    "raw": "the raw text",
}
_OTHER_FEATURES = {"numbers": "your numeric columns", "vectors": "your vectors"}


def model_name(setup: Setup) -> str:
    kind, _, encoder = setup.features.partition(":")
    features = (_ON_WORDS | _OTHER_FEATURES).get(kind, setup.features)
    if kind == "embeddings":
        features = f"{encoder.rpartition('/')[2] or 'pretrained'} embeddings"
    return f"{_LEARNERS.get(setup.learner, setup.learner)} on {features}"


def is_on_words(setup: Setup) -> bool:
    return setup.features in _ON_WORDS
