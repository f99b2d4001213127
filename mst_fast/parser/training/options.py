"""Training options, and the hyperparameters of each feature set."""

import math
import operator
from collections.abc import Collection
from dataclasses import dataclass

from mst_fast._kernels.parser.compiled_model import DECODERS
from mst_fast._kernels.parser.trainer import LEARNERS
from mst_fast.parser.model.columns import INPUT_COLUMNS
from mst_fast.parser.training import parser_templates


@dataclass(frozen=True)
class Recipe:
    """The templates and hyperparameters of a feature set. The defaults are the paper's unmodified MIRA."""

    templates: dict[str, list[str]]
    between: str  # `between` and `plain_has_direction` are as in Model
    plain_has_direction: bool
    caution: float = 0  # Mira's per-weight adaptivity; `largest_step` bounds its multipliers
    largest_step: float = math.inf
    cost: float = 0  # cost-augmented decoding: the fraction of the margin added to incorrect arcs in training
    blur: float = 0  # feature dropout: the probability of hiding a word's lemma, XPOS or suffix in a training sentence
    shrink: float = 1  # weight decay: the factor applied to the weights after each epoch
    has_rules: bool = False  # whether to learn label constraints and enforce them in parses


_REFINED_UPDATE = {"caution": 0.1, "largest_step": 0.015, "cost": 0.8, "blur": 0.12, "shrink": 0.85}
RECIPES = {
    "rich": Recipe(parser_templates.RICH, "mark", True, has_rules=True, **_REFINED_UPDATE),
    "paper": Recipe(parser_templates.PAPER, "tag", False),
}


@dataclass(frozen=True)
class Options:
    epochs: int
    seed: int
    order: int
    features: str
    decoder: str
    learner: str
    k: int
    columns: tuple[str, ...] | None
    pseudo_projective: bool
    skip_invalid: bool
    parser_only: bool

    def __post_init__(self) -> None:
        _check_choice("order", self.order, (1, 2))
        _check_choice("features", self.features, RECIPES)
        _check_choice("decoder", self.decoder, DECODERS)
        _check_choice("learner", self.learner, LEARNERS)
        for name in () if self.columns is None else self.columns or [""]:
            _check_choice("a column", name, INPUT_COLUMNS)
        _check_range("epochs", self.epochs, 1, 10**6)
        _check_range("seed", self.seed, 0, 2**64 - 1)
        _check_range("k", self.k, 1, 1000)


def _check_choice(name: str, value: object, allowed: Collection[object]) -> None:
    if value not in allowed:
        raise ValueError(f"{name} must be one of {', '.join(map(str, allowed))}; got {value!r}")


def _check_range(name: str, value: int, minimum: int, maximum: int) -> None:
    if not minimum <= operator.index(value) <= maximum:
        raise ValueError(f"{name} must be from {minimum} to {maximum:,}; got {value}")
