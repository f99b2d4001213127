"""Decides which text from the training data a model may store.

A model stores text in its edit scripts, its tags and its labels. Text from an address, a number or an identifier is
never stored, nor is text that only one proper name supports.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from enum import IntEnum
from typing import NamedTuple

from mst_fast._kernels.conll.scanner import Block
from mst_fast.parser.conll.word import get_column_indices

MIN_NAME_COUNT = 2  # distinct proper names that must share a text for it to be stored
MIN_QUOTED_LENGTH = 2  # a single character occurs in tags by chance
NAME_TAGS = ("PROPN", "X")  # X also covers foreign names and the parts of a split token
_ADDRESS = re.compile(
    r"""
    \w@ | @\w                 # an e-mail address or a handle
    | [^\W_]\.[^\W_]{2}       # a host name or a file name
    | \w:[/\\]                # a URI scheme or a drive
    | \\\w | /\w.*/           # a path
    | \d{3}                   # a number too long to be a homonym's index
    """,
    re.VERBOSE,
)
# This is not applied to lemmas, where treebanks use digits, `_` and `#` to mark homonyms and compounds.
_IDENTIFIER_FORM = re.compile(
    r"""
    \d             # a number, or a code that contains one
    | \#\w         # a hashtag
    | \w_ | _\w    # a program identifier
    """,
    re.VERBOSE,
)


class Sensitivity(IntEnum):
    ORDINARY = 0
    NAME = 1
    IDENTIFIER = 2  # also an address or a number


class Origin(NamedTuple):
    """The word or token from which a stored text would come."""

    form: str
    lemma: str
    sensitivity: Sensitivity


def classify_words(blocks: list[Block]) -> list[Origin]:
    """Return the origin of each word. All occurrences of a form with one lemma have the same sensitivity."""
    words = [word for block in blocks for word in _read_words(block)]
    counts = Counter(words)
    has_name_tags = any(upos == "PROPN" for _, _, upos, _ in counts)
    lowercase_lemmas = {(lemma or form).lower() for form, lemma, *_ in counts if form.islower()}
    name_votes: Counter[tuple[str, str]] = Counter()
    for (form, lemma, upos, is_split), count in counts.items():
        is_name = upos in NAME_TAGS if has_name_tags and upos else _is_cased_as_name(form, lemma, lowercase_lemmas)
        name_votes[form, lemma] += count if is_name or is_split else -count
    origins = {pair: Origin(*pair, _get_sensitivity(*pair, is_name=votes >= 0)) for pair, votes in name_votes.items()}
    return [origins[form, lemma] for form, lemma, *_ in words]


def _read_words(block: Block) -> Iterator[tuple[str, str, str, bool]]:
    """Yield each word's form, lemma and UPOS, and whether the next word continues it (`goeswith`).

    The lemma of a continued word holds the text of the later parts. Those are tagged X, so it counts as a name too.
    """
    forms, lemmas, tags, labels = map(block.column, get_column_indices(["form", "lemma", "upos", "deprel"]))
    is_split = [next_label == "goeswith" for next_label in [*labels[1:], ""]]
    return zip(forms, lemmas, tags, is_split)


def classify_token(form: str, words: list[Origin]) -> Origin:
    """Return the origin of a token, which is as sensitive as its form or the most sensitive of its `words`."""
    if len(words) == 1:
        return words[0]
    word = max(words, key=lambda word: word.sensitivity)
    return Origin(form, word.lemma or word.form, max(word.sensitivity, _get_sensitivity(form, "", is_name=False)))


def _is_cased_as_name(form: str, lemma: str, lowercase_lemmas: set[str]) -> bool:
    """Detect a name without PROPN tags: `form` has an uppercase letter, and no form of its lemma is lowercase."""
    return form != form.lower() and (lemma or form).lower() not in lowercase_lemmas


def _get_sensitivity(form: str, lemma: str, *, is_name: bool) -> Sensitivity:
    if _IDENTIFIER_FORM.search(form) or _ADDRESS.search(form) or _ADDRESS.search(lemma):
        return Sensitivity.IDENTIFIER
    return Sensitivity.NAME if is_name else Sensitivity.ORDINARY


def find_private_items[Item: Hashable](
    occurrences: Iterable[tuple[Item, Origin]], contains_text_of: Callable[[Item, Origin], bool]
) -> set[Item]:
    """Return the items that a model must not store.

    An item is public if it occurs with an ordinary word, with a word whose text it does not contain, or with
    `MIN_NAME_COUNT` different names.
    """
    public_items = set()
    names: defaultdict[Item, set[str]] = defaultdict(set)
    for item, origin in set(occurrences):
        supporting_names = names[item]
        if origin.sensitivity == Sensitivity.ORDINARY or not contains_text_of(item, origin):
            public_items.add(item)
        elif origin.sensitivity == Sensitivity.NAME:
            supporting_names.add((origin.lemma or origin.form).lower())
    return {item for item in names.keys() - public_items if len(names[item]) < MIN_NAME_COUNT}


def redact_values(values: list[str], origins: list[Origin], separator: str) -> list[str]:
    """Return each word's tag or label without the items, delimited by `separator`, that quote private text."""
    occurrences = ((item, origin) for value, origin in set(zip(values, origins)) for item in value.split(separator))
    private_items = find_private_items(occurrences, _quotes_word)
    redacted = {
        value: separator.join(item for item in value.split(separator) if item not in private_items)
        for value in set(values)
    }
    return [redacted[value] for value in values]


def _quotes_word(item: str, origin: Origin) -> bool:
    """Return whether `item` contains the form or lemma of `origin`, ignoring case."""
    return any(len(text) >= MIN_QUOTED_LENGTH and text.lower() in item.lower() for text in (origin.form, origin.lemma))
