"""Labels from a language model behind an OpenAI-compatible address."""

from labelplan._autolabel.cache import Payer
from labelplan._autolabel.labeller import Labeller
from labelplan._autolabel.run import ask_model, estimate
from labelplan._autolabel.summary import AutolabelFindings

__all__ = ["AutolabelFindings", "Labeller", "Payer", "ask_model", "estimate"]
