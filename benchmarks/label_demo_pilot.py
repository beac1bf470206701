"""The demo pilot's model-labelled column: zero-shot labels from a real pretrained encoder.

A message gets the class whose topics, in demo_topics.toml, are closest to its first request.
"""

import re
import tomllib
from pathlib import Path

import numpy as np

from labelplan._features.embeddings import DEFAULT_MODEL, load_encoder

COLUMN = f"llm:{DEFAULT_MODEL.rpartition('/')[2]}"
TOPICS = tomllib.loads(Path(__file__).with_name("demo_topics.toml").read_text(encoding="utf-8"))
NEAREST_TOPICS = 3  # averaged, for a class


def embed(texts):
    vectors = np.stack(list(load_encoder(DEFAULT_MODEL).embed(texts, batch_size=32)))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def model_labels(messages):
    sentences = [re.split(r"(?<=[.?!]) ", message) for message in messages]
    distinct = sorted({sentence for own in sentences for sentence in own})
    vectors = embed(distinct)
    cosines = [np.sort(vectors @ embed(topics).T) for topics in TOPICS["classes"].values()]
    closest = np.argmax([own[:, -NEAREST_TOPICS:].mean(axis=1) for own in cosines], axis=0)
    small_talk = (vectors @ embed(TOPICS["small_talk"]).T).max(axis=1)
    leads = np.max([own[:, -1] for own in cosines], axis=0) - small_talk
    label = dict(zip(distinct, np.array(list(TOPICS["classes"]))[closest], strict=True))
    lead = dict(zip(distinct, leads, strict=True))

    def first_request(own):
        return next((one for one in own if lead[one] > 0), max(own, key=lead.get))

    return [label[first_request(own)] for own in sentences]
