"""The PyTorch encoder, described for the check of what it can read."""

from labelplan._encoder.coverage import Reader, Tokenizer
from labelplan._encoder.recipe import MULTILINGUAL_MODEL, Recipe, identity


def reader_of(recipe: Recipe, flag: str, value: str, if_too_long: str) -> Reader:
    """The model was named by `flag value:MODEL`."""

    def load() -> Tokenizer:
        from labelplan._encoder.network import load_encoder

        encoder = load_encoder(recipe)
        return Tokenizer(encoder.count_tokens, encoder.max_tokens)

    return Reader(
        name=recipe.model,
        identity=f"{identity(recipe.model)} {recipe.max_tokens}",
        load=load,
        if_too_long=if_too_long,
        if_foreign=f'For other languages, try {flag} "{value}:{MULTILINGUAL_MODEL}".',
    )
