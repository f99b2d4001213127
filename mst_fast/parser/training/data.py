"""Reads training files, and rejects or skips sentences whose heads do not form a tree."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

from mst_fast._errors import TreebankError
from mst_fast._kernels.conll.scanner import Block
from mst_fast.parser.conll.blocks import composed
from mst_fast.parser.conll.tree_validation import find_tree_errors
from mst_fast.parser.io.paths import Path, is_file, is_path
from mst_fast.parser.model.notices import warn_user
from mst_fast.parser.sentences import treebank
from mst_fast.parser.sentences.treebank import Source

MAX_REPORTED_ERRORS = 5


def read_blocks(source: Source | Iterable[Path]) -> list[Block]:
    """Return the NFC blocks of one source, or of a list of files."""
    sources: list[Any] = [source]
    if not is_file(source):
        items = list(source)
        sources = items if items and all(map(is_path, items)) else [items]
    blocks = []
    for single_source in sources:
        source_blocks = list(map(composed, treebank.blocks(single_source)))
        if not any(block.word_count for block in source_blocks):
            raise TreebankError(treebank.get_display_name(single_source), None, "there are no sentences in it")
        blocks += source_blocks
    return blocks


def filter_invalid_trees(splits: list[list[Block]], skip_invalid: bool) -> list[list[Block]]:
    """Return `splits` without their invalid trees if `skip_invalid`, and otherwise raise TreebankError for any.

    One warning or error covers all splits.
    """
    block_errors = {block: list(find_tree_errors(block)) for block in chain(*splits)}
    errors = list(chain(*block_errors.values()))
    if not errors:
        return splits
    first_error = errors[0]
    causes = [first_error.cause]
    for error in errors[1:MAX_REPORTED_ERRORS]:
        causes.append(f"{'' if error.name == first_error.name else f'{error.name}, '}line {error.line}: {error.cause}")
    if len(errors) > MAX_REPORTED_ERRORS:
        causes.append(f"and {len(errors) - MAX_REPORTED_ERRORS:,} more")
    cause_list = "; ".join(causes)
    count_text = "1 invalid sentence" if len(errors) == 1 else f"{len(errors):,} invalid sentences"
    if not skip_invalid:
        raise TreebankError(
            first_error.name, first_error.line, f"{cause_list}; --skip-invalid leaves out the {count_text}"
        )
    warn_user(f"skipped {count_text}: {first_error.name}, line {first_error.line}: {cause_list}")
    return [[block.without(error.sentence for error in block_errors[block]) for block in blocks] for blocks in splits]
