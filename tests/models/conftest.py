from importlib.util import find_spec

import pytest
from support import require

ENGLISH = "a because should always something without another the and that with this you not have"


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder of a randomly initialised encoder, which knows the synthetic pilots' words."""
    require(find_spec("torch") and find_spec("transformers"), "the extra finetune")
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    letters = [
        prefix + one for prefix in ("", "##") for one in "bcdefghijklmnopqrstuvwxyz0123456789"
    ]
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "w0x", "w1x", "w2x", "##a", *letters]
    vocabulary = {word: n for n, word in enumerate([*words, *ENGLISH.split()])}
    shape = {"hidden_size": 16, "intermediate_size": 16, "max_position_embeddings": 66}
    config = BertConfig(
        vocab_size=len(vocabulary), num_hidden_layers=1, num_attention_heads=1, **shape
    )
    folder = tmp_path_factory.mktemp("tiny")
    torch.manual_seed(0)
    BertModel(config).save_pretrained(folder)
    BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    return folder
