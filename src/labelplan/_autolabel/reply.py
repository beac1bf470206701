"""The body of a response, and the class in it. Servers leave out or garble any part."""

import json
import math
import re
import unicodedata
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import (
    AliasPath,
    BaseModel,
    Field,
    TypeAdapter,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from labelplan._autolabel.quotes import Quote


def _or_none(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError:
        return None


_IF_SOUND = WrapValidator(_or_none)


class _Token(BaseModel):
    token: str
    logprob: float


class _Logprobs(BaseModel):
    content: list[_Token]


class _Part(BaseModel):
    type: str = "text"
    text: str = ""


class _Message(BaseModel):
    content: Annotated[str | list[_Part] | None, _IF_SOUND] = None
    refusal: Annotated[str | None, _IF_SOUND] = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(part.text for part in self.content if part.type == "text")
        return self.content or ""


class Error(BaseModel):
    message: Any = ""
    code: Any = ""
    type: Any = ""
    # What the provider behind a gateway said.
    raw: Any = Field(default="", validation_alias=AliasPath("metadata", "raw"))

    @property
    def status(self) -> int:
        return int(self.code) if str(self.code).isdecimal() else 0

    @property
    def words(self) -> str:
        """The other parts may quote the item, whose words must decide nothing."""
        return f"{self.message}\n{self.code}\n{self.type}\n{self.raw}"


class Choice(BaseModel):
    message: Annotated[_Message | None, _IF_SOUND] = None
    finish_reason: Annotated[str | None, _IF_SOUND] = None
    logprobs: Annotated[_Logprobs | None, _IF_SOUND] = None
    error: Annotated[Error | str | None, _IF_SOUND] = None

    @property
    def text(self) -> str:
        return self.message.text if self.message else ""

    @property
    def refusal(self) -> str | None:
        return self.message.refusal if self.message else None

    @property
    def tokens(self) -> list[tuple[str, float]]:
        """Each with its log-probability, less markers such as <|im_end|> that end the reply."""
        tokens = list(self.logprobs.content) if self.logprobs else []
        while tokens and (last := tokens[-1].token.strip())[:1] in "<[":
            if last and last in self.text:
                break
            tokens.pop()
        return [(one.token, one.logprob) for one in tokens]


class _Usage(BaseModel):
    prompt_tokens: int = Field(gt=0)  # a server that does not count says 0
    completion_tokens: int = Field(0, ge=0)
    total_tokens: Annotated[int | None, _IF_SOUND] = None
    cached: Annotated[int | None, _IF_SOUND] = Field(
        None, validation_alias=AliasPath("prompt_tokens_details", "cached_tokens")
    )

    @property
    def read(self) -> int:
        """Most servers count cached tokens among the prompt's, but some leave them out."""
        cached = self.cached or 0
        return self.prompt_tokens + (cached if cached > self.prompt_tokens else 0)

    @property
    def tokens(self) -> tuple[int, int]:
        """Some servers count a model's thinking, which is billed as output, only in the total."""
        rest = (self.total_tokens or 0) - self.prompt_tokens
        return self.prompt_tokens, max(self.completion_tokens, rest)


class Reply(BaseModel):
    choices: Annotated[list[Choice] | None, _IF_SOUND] = None
    usage: Annotated[_Usage | None, _IF_SOUND] = None
    error: Annotated[Error | str | None, _IF_SOUND] = None

    @property
    def failure(self) -> Error | None:
        choice = self.choices[0] if self.choices else Choice()
        ended_badly = "the model failed" if choice.finish_reason == "error" else None
        errors = (self.error, choice.error, ended_badly)
        found = (Error(message=one) if isinstance(one, str) else one for one in errors)
        return next((one for one in found if one and (one.message or one.code)), None)


_BODY: TypeAdapter[Reply | tuple[Reply]] = TypeAdapter(Reply | tuple[Reply])  # Gemini's is a list


def read_reply(body: str) -> Reply:
    try:
        reply = _BODY.validate_json(body)
    except ValidationError:
        return Reply()
    return reply if isinstance(reply, Reply) else reply[0]


_THINKING = re.compile(r"\A.*</think>", re.S)
_FENCE = re.compile(r"\A```(?:\w*\n|json)?(.*)```\Z", re.S)
_KEYS = ("label", "class", "labels", "answer", "category")  # {"error": "billing"} gives no class
_HEADING = re.compile(rf"\A[\s*]*(?:{'|'.join(_KEYS)})[\s*]*:", re.I)
_WRAPPING = " \t\r\n\"'`*“”‘’«»「」"
_STOPS = ".!。"


def folded(name: str) -> str:
    """A name without its case, quotes, emphasis or full stop. Signs, as in -1 and C++, stay."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    return " ".join(plain.lstrip(_WRAPPING).rstrip(_WRAPPING + _STOPS).split()) or plain


def class_in(reply: str, classes: Sequence[str]) -> str:
    """The class that is the whole reply, or "". "Not positive" must never count as positive."""
    said = _unwrapped(reply)
    return _named(said, classes) if isinstance(said, str) else ""


def class_set_in(reply: str, classes: Sequence[str]) -> list[str] | None:
    """The set that is the whole reply, or None if any part of it is no class."""
    said = _unwrapped(reply)
    found = [_named(str(one), classes) for one in ([said] if isinstance(said, str) else said)]
    return found if all(found) else None


def quotes_in(reply: str, classes: Sequence[str]) -> list[Quote] | None:
    """The quotes that are the whole reply, or None if any part of it is not one with a class."""
    said = _unwrapped(reply)
    if isinstance(said, str):
        return None
    quotes = []
    for one in said:
        if not isinstance(one, dict) or not isinstance(one.get("text"), str):
            return None
        name = next((one[key] for key in (*_KEYS, "type") if key in one), "")
        quotes.append(Quote(one["text"], _named(str(name), classes), str(one.get("before") or "")))
    return quotes if all(quote.type for quote in quotes) else None


def _named(said: str, classes: Sequence[str]) -> str:
    by_name = {folded(name): name for name in classes}
    return by_name.get(folded(said)) or by_name.get(folded(_HEADING.sub("", said)), "")


def confidence_in(label: str, tokens: Sequence[tuple[str, float]]) -> float | None:
    """The product of the probabilities of the tokens that spell the label, where it last occurs."""
    spelt = "".join(token for token, _ in tokens)
    # In an object, the label's letters may recur in a reason that follows it.
    patterns = (f'"label"\\s*:\\s*"?({re.escape(label)})', f"({re.escape(label)})")
    places = next(filter(None, (list(re.finditer(one, spelt, re.I)) for one in patterns)), [])
    if not (label and places):
        return None
    (first, last), start, total = places[-1].span(1), 0, 0.0
    for token, log_probability in tokens:
        if start < last and start + len(token) > first:
            total += log_probability
        start += len(token)
    return math.exp(min(total, 0)) if math.isfinite(total) else None


def _unwrapped(reply: str) -> str | list[object]:
    text = _FENCE.sub(r"\1", _THINKING.sub("", reply).strip())
    try:
        value = json.loads(text, parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        return text
    if isinstance(value, dict):
        named = {key.casefold(): one for key, one in value.items()}
        value = next((named[key] for key in _KEYS if key in named), None)
    if isinstance(value, bool):
        return str(value)
    return value if isinstance(value, str | list) else text
