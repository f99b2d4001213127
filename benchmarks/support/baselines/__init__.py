"""The two baseline systems of McDonald et al. (2005), and their shared functions.

`nivre_nilsson.NivreNilsson` and `collins.Collins` train when constructed, and `parse` sentences with gold tags.
"""

from collections.abc import Iterable, Sequence
from hashlib import blake2b

from mst_fast.parser import Sentence, Word


def hash_text(text: str) -> int:
    """Return a 63-bit hash that, unlike `hash`, is the same in every process."""
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), "big") >> 1


def get_reduced_tag(word: Word) -> str:
    """Approximate the two-letter Czech tags of Collins et al. (1999): part of speech, then case or verb form."""
    features = dict(feature.partition("=")[::2] for feature in word.feats.split("|"))
    return f"{word.upos} {features.get('Case') or features.get('VerbForm', '')}"


def is_single_rooted(sentences: Iterable[Sentence]) -> bool:
    return all(sentence.heads.count(0) == 1 for sentence in sentences)


def replace_tree(sentence: Sentence, heads: Sequence[int], labels: Sequence[str]) -> Sentence:
    """Return a copy of `sentence` with `heads` and `labels`, which both have the root at index 0."""
    return Sentence.from_words(
        word._replace(head=head, deprel=label) for word, head, label in zip(sentence, heads[1:], labels[1:])
    )
