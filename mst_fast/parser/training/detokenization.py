"""Extracts a treebank's tokens, and reconstructs its raw text."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from mst_fast._kernels.conll.misc import get_misc_value
from mst_fast._kernels.conll.scanner import Block
from mst_fast.parser.conll.word import FORM, MISC

DEFAULT_SPACING_INTERVAL = 8  # sentences; makes the tokenizer robust to text in another spacing style
_PARAGRAPH_COMMENT = re.compile(r"^#[ \t]*new(par|doc)\b", re.MULTILINE)
_TRAILING_PUNCTUATION = set(".,;:!?%…،؛؟।॥։")
_LEADING_PUNCTUATION = set("¿¡„")


@dataclass
class Tokens:
    forms: list[str] = field(default_factory=list)
    words: list[str] = field(default_factory=list)  # of each token, with tabs between them
    gaps: list[str] = field(default_factory=list)  # after each token: nothing, a space or a blank line
    sentence_ends: list[int] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join([form + gap for form, gap in zip(self.forms, self.gaps)])


def extract_tokens(blocks: list[Block], varied: bool) -> Tokens:
    """Return the tokens of `blocks`, with default spacing in files that have no `SpaceAfter=No`.

    If `varied`, one in `DEFAULT_SPACING_INTERVAL` sentences of the other files also gets default spacing.
    """
    files_with_spacing = {
        block.name for block in blocks if any("" in gaps for _, _, gaps, _ in _iter_sentence_tokens(block))
    }
    tokens = Tokens()
    for block in blocks:
        for forms, words, gaps, starts_paragraph in _iter_sentence_tokens(block):
            if block.name not in files_with_spacing or (
                varied and len(tokens.sentence_ends) % DEFAULT_SPACING_INTERVAL == 1
            ):
                _apply_default_spacing(forms, gaps, join_unspaced_scripts=block.name not in files_with_spacing)
            if starts_paragraph and tokens.gaps:
                tokens.gaps[-1] = "\n\n"
            tokens.forms += forms
            tokens.words += words
            tokens.gaps += gaps
            tokens.sentence_ends.append(len(tokens.forms))
    return tokens


def _iter_sentence_tokens(block: Block) -> Iterator[tuple[list[str], list[str], list[str], bool]]:
    """Yield each non-empty sentence's forms, words and gaps (see `Tokens`), and whether it starts a paragraph."""
    forms = [" ".join(form.split()) or "_" for form in block.column(FORM)]
    miscs = block.column(MISC)
    ranges = {
        first: (word_count, " ".join(form.split()) or "_", misc) for first, word_count, form, misc in block.ranges()
    }
    for (start, stop), (_, lines) in zip(pairwise(block.sentence_starts.tolist()), block.sentences()):
        token_fields: tuple[list[str], list[str], list[str]] = [], [], []
        while start < stop:
            word_count, form, misc = ranges.get(start) or (1, forms[start], miscs[start])
            token_fields[0].append(form)
            token_fields[1].append("\t".join(forms[start : start + word_count]))
            token_fields[2].append("" if get_misc_value(misc, "SpaceAfter") == "No" else " ")
            start += word_count
        if token_fields[0]:
            yield *token_fields, bool(_PARAGRAPH_COMMENT.search(lines))


def _apply_default_spacing(forms: list[str], gaps: list[str], join_unspaced_scripts: bool) -> None:
    """Remove from `gaps` the spaces after opening and before closing punctuation.

    If `join_unspaced_scripts`, also remove those between characters of scripts that are written without spaces.
    """
    is_in_quote = False
    for index, form in enumerate(forms):
        is_quote = form in ('"', "'")
        is_in_quote ^= is_quote
        category = unicodedata.category(form[0]) if len(form) == 1 else ""
        is_opening = (is_quote and is_in_quote) or category in ("Ps", "Pi") or form in _LEADING_PUNCTUATION
        is_closing = (is_quote and not is_in_quote) or category in ("Pe", "Pf") or set(form) <= _TRAILING_PUNCTUATION
        if is_opening and index + 1 < len(forms):
            gaps[index] = ""
        if index and (
            is_closing or (join_unspaced_scripts and _is_unspaced(forms[index - 1][-1]) and _is_unspaced(form[0]))
        ):
            gaps[index - 1] = ""


def _is_unspaced(character: str) -> bool:
    """Return whether `character` is Chinese, Japanese, Thai or Lao, which are written without spaces."""
    is_wide = character >= "\u2e80" and unicodedata.east_asian_width(character) in ("W", "F")
    return (is_wide and not "\uac00" <= character <= "\ud7a3") or "\u0e00" <= character <= "\u0eff"
