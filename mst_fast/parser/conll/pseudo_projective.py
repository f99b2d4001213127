"""The pseudo-projective transform of Nivre and Nilsson (2005), in their Head scheme.

Heads are lists with -1 for the root at index 0, and labels are lists aligned with them.
"""

from collections import deque

from mst_fast._tree_metrics import is_projective

LIFT = "\N{UPWARDS ARROW}"  # separates a lifted word's own label from that of its original head


def lift(heads: list[int], labels: list[str]) -> tuple[list[int], list[str]]:
    """Make a tree projective: lift its shortest non-projective arc to the head's head, until none is left.

    >>> lift([-1, 3, 0, 2], ["", "nmod", "root", "obj"])
    ([-1, 2, 0, 2], ['', 'nmod↑obj', 'root', 'obj'])
    """
    lifted = list(heads)
    if not is_projective(heads):
        while crossing := find_non_projective_words(lifted):
            word = min(crossing, key=lambda word: abs(word - lifted[word]))
            lifted[word] = lifted[lifted[word]]
    encoded_labels = [
        label if new == old else label + LIFT + labels[old] for label, new, old in zip(labels, lifted, heads)
    ]
    return lifted, encoded_labels


def find_non_projective_words(heads: list[int]) -> list[int]:
    """Return the words whose arc spans a word that does not descend from the arc's head."""
    subtree_masks = [1 << word for word in range(len(heads))]  # each word's subtree, as a bit set
    for word in reversed(_list_descendants(heads, 0)):
        subtree_masks[heads[word]] |= subtree_masks[word]
    return [
        word
        for word, head in enumerate(heads)
        if word and ~subtree_masks[head] & (1 << max(word, head)) - (1 << min(word, head))
    ]


def lower(heads: list[int], labels: list[str], fixed: frozenset[int] = frozenset()) -> tuple[list[int], list[str]]:
    """Undo `lift`: reattach each lifted word not in `fixed` to its head's nearest descendant with the encoded label.

    >>> lower([-1, 2, 0, 2], ["", "nmod↑obj", "root", "obj"])
    ([-1, 3, 0, 2], ['', 'nmod', 'root', 'obj'])
    """
    heads = list(heads)
    base_labels = list(map(get_base_label, labels))
    for word in _list_descendants(heads, 0):
        if LIFT in labels[word] and word not in fixed:
            head_label = labels[word].partition(LIFT)[2]
            heads[word] = next(
                (h for h in _list_descendants(heads, heads[word], word) if base_labels[h] == head_label), heads[word]
            )
    return heads, base_labels


def get_base_label(label: str) -> str:
    """Return `label` without the head label that `lift` appended."""
    return label.partition(LIFT)[0]


def _list_descendants(heads: list[int], ancestor: int, excluded: int = 0) -> list[int]:
    """Return the descendants of `ancestor` in breadth-first order, without the subtree of `excluded`."""
    children: list[list[int]] = [[] for _ in heads]
    for word in range(1, len(heads)):
        if word != excluded:
            children[heads[word]].append(word)
    order = []
    queue = deque(children[ancestor])
    while queue:
        order.append(queue.popleft())
        queue.extend(children[order[-1]])
    return order
