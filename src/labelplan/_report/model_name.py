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
    return "your own model" if setup.anchored else learner_name(setup.learner, setup.features)


def learner_name(learner: str, features: str) -> str:
    if learner.startswith("finetune:"):
        return f"a fine-tuned {_short(learner.partition(':')[2])}"
    kind, _, encoder = features.partition(":")
    seen = (_ON_WORDS | _OTHER_FEATURES).get(kind, features)
    if kind in ("embeddings", "frozen"):
        seen = f"{_short(encoder) or 'pretrained'} embeddings"
    return f"{_LEARNERS.get(learner, learner)} on {seen}"


def _short(encoder: str) -> str:
    return encoder.rstrip("/").rpartition("/")[2]


def is_on_words(setup: Setup) -> bool:
    return setup.features in _ON_WORDS
