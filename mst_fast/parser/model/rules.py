"""Label constraints: patterns that almost never occur in a treebank, so parses exclude them. Root arcs are exempt."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Rules:
    exclusive: dict[str, list[str]]  # for each label, those that its siblings cannot have; each pair is listed once
    unnested: dict[str, list[str]]  # for each label, those that the children of its words cannot have
    never_left: list[str]  # the labels whose words cannot precede their heads
    never_right: list[str]
    uncrossed: list[str]  # the labels whose words cannot be involved in an arc crossing

    def make_tables(self, names: list[str]) -> dict[str, NDArray[np.uint8]]:
        """Return the constraints as the kernels' lookup tables. `names` may repeat, as for the lifts of one label."""
        exclusive = _make_pair_table(self.exclusive, names)
        return {
            "exclusive_labels": exclusive | exclusive.T,
            "unnested_labels": _make_pair_table(self.unnested, names),
            "one_sided_labels": np.stack(
                [_make_label_mask(self.never_left, names), _make_label_mask(self.never_right, names)]
            ),
            "uncrossed_labels": _make_label_mask(self.uncrossed, names),
        }


NO_RULES = Rules({}, {}, [], [], [])


def _make_label_mask(selected: list[str], names: list[str]) -> NDArray[np.uint8]:
    return np.array([name in selected for name in names], np.uint8)


def _make_pair_table(pairs: dict[str, list[str]], names: list[str]) -> NDArray[np.uint8]:
    """Return a (names, names) matrix that is 1 where `pairs[row_name]` contains the column's name."""
    indices = {name: index for index, name in enumerate(names)}
    table = np.zeros((len(names), len(names)), np.uint8)
    for name in pairs.keys() & indices.keys():
        table[indices[name], [indices[other] for other in pairs[name] if other in indices]] = True
    rows = [indices[name] for name in names]
    return table[np.ix_(rows, rows)]
