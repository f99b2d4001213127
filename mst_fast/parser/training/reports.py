"""The progress reports that training passes to its callbacks."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Epoch:
    """A parser epoch's `number` and, with a dev set, its `uas`, its `las` and whether it `is_best` so far."""

    number: int
    uas: float | None = None  # on the dev set, if there is one; its missing and unknown tags are predicted
    las: float | None = None
    is_best: bool = False


@dataclass(frozen=True)
class Step:
    """A pipeline component's `name`, and its `scores` on the dev set: percentages by metric name."""

    name: str
    scores: dict[str, float | None]
