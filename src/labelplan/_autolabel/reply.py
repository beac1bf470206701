"""A chat completion as an attempt. Servers leave out or garble every part but the message."""

from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from labelplan._autolabel.answer import class_in, confidence_in
from labelplan._autolabel.attempt import Attempt, Problem
from labelplan._autolabel.labeller import Labeller
from labelplan._autolabel.tokens import likely_tokens, most_tokens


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

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(part.text for part in self.content if part.type == "text")
        return self.content or ""


class _Choice(BaseModel):
    message: _Message
    finish_reason: Annotated[str | None, _IF_SOUND] = None
    logprobs: Annotated[_Logprobs | None, _IF_SOUND] = None


class _Usage(BaseModel):
    prompt_tokens: int = Field(gt=0)  # a server that does not count says 0
    completion_tokens: int = Field(ge=0)
    total_tokens: Annotated[int | None, _IF_SOUND] = None

    @property
    def tokens(self) -> tuple[int, int]:
        """Some servers count a model's thinking, which is billed as output, only in the total."""
        rest = (self.total_tokens or 0) - self.prompt_tokens
        return self.prompt_tokens, max(self.completion_tokens, rest)


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: Annotated[_Usage | None, _IF_SOUND] = None


def read_reply(body: str, question: str, labeller: Labeller) -> Attempt | None:
    """The attempt, or None if the body is not a chat completion."""
    try:
        completion = _Completion.model_validate_json(body)
    except ValidationError:
        return None
    choice, usage = completion.choices[0], completion.usage
    text = choice.message.text
    label, problem = class_in(text, labeller.classes), Problem.NONE
    if not label:
        problem = Problem.CUT_SHORT if choice.finish_reason == "length" else Problem.NO_CLASS
    tokens = (
        [(one.token, one.logprob) for one in choice.logprobs.content] if choice.logprobs else []
    )
    return Attempt(
        problem=problem,
        label=label,
        confidence=confidence_in(label, tokens),
        said="" if label else text,
        max_tokens=labeller.max_tokens,
        used=usage.tokens if usage else likely_tokens(labeller, question, text),
        measured=usage is not None,
        at_most=usage.tokens if usage else most_tokens(labeller, question),
    )
