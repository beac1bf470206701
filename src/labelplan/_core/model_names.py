"""Whether a column or an annotator is named like a model, and what it is then called."""

import re

MODEL_PREFIX = "llm:"

_MODEL = re.compile(
    r"(llms?|(chat)?gpt|openai|anthropic|deepseek|qwen|mixtral|(ro|de)berta|distilbert)(\d.*)?"
    r"|pred|preds|predicted|predictions?|autolabel|classifier"
)
_TWO_WORDS = re.compile(r"\b((zero|few) ?shot|o\d (mini|preview|pro))\b")
# People, user names and cars are called these too, so another word must show that it is a model.
_FAMILY = re.compile(r"(claude|gemma|gemini|llama|mistral|zephyr|phi|grok|bert)(\d.*)?")
_VERSION = re.compile(r"\b(\d+(x\d+)?b|\d \d|opus|sonnet|haiku|flash|pro|instruct|large|base)\b")
_MACHINE = frozenset({"model", "ai", "machine", "auto"})
_ANSWER = frozenset({"label", "labels", "answer", "output", "response", "annotation", "class"})
_ABOUT_AN_ANSWER = re.compile(
    r"conf|confidence|probs?|probability|logprobs?|reason|reasoning|rationale|explanation|prompt"
    r"|cost|tokens|name|version|id|correct"
)


def is_model(name: str) -> bool:
    """Whether the name is like `llm`, `gpt4_label`, `claude_answer` or `prediction`.

    `Claude`, `Gemma` and `model` alone are not: they may be two people and a car.
    """
    if name.casefold().startswith(MODEL_PREFIX):
        return True
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).casefold())
    if any(map(_ABOUT_AN_ANSWER.fullmatch, words)):
        return False
    if any(map(_MODEL.fullmatch, words)) or _TWO_WORDS.search(" ".join(words)):
        return True
    answer = not _ANSWER.isdisjoint(words)
    if any(map(_FAMILY.fullmatch, words)):
        numbered = re.fullmatch(
            r"(claude|gemini|llama|mistral) ?\d( .*)?|gemini|llama|mistral", " ".join(words)
        )
        return answer or bool(numbered or _VERSION.search(" ".join(words)))
    return answer and not _MACHINE.isdisjoint(words)


def model_annotator(name: str) -> str:
    """`llm:NAME`, the annotator that a model's labels are credited to."""
    prefixed = name.casefold().startswith(MODEL_PREFIX)
    return MODEL_PREFIX + (name[len(MODEL_PREFIX) :] if prefixed else name)
