"""The body of a response. Servers leave out or garble any part of it."""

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
