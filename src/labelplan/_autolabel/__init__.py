"""Labels from a language model behind an OpenAI-compatible address."""

from labelplan._autolabel.asking import ask_model, estimate
from labelplan._autolabel.cap import Payer
from labelplan._autolabel.findings import AutolabelFindings
from labelplan._autolabel.labeller import Labeller

__all__ = ["AutolabelFindings", "Labeller", "Payer", "ask_model", "estimate"]
