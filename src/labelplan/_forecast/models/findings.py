"""What a plan knows of the model itself, where strategies were compared on a stand-in."""

from dataclasses import dataclass

from labelplan._core.intervals import Estimate


@dataclass(frozen=True)
class ModelScore:
    items: int  # trained on
    noisy_labels: bool  # whether errors were added to the labels, to measure their harm
    measured: Estimate
    stand_in: float  # its score on as many items, with such labels


@dataclass(frozen=True)
class StandIn:
    """The model on which strategies were compared, and the scores that moved its curve."""

    learner: str
    features: str
    scores: tuple[ModelScore, ...]
    finetunes: int  # behind those scores; 0 where they are the user's anchors
    noise_harm: Estimate  # what wrong labels cost the model, as a multiple of the stand-in's loss
