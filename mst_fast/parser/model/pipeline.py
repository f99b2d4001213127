"""Tags, lemmatizes and parses a block of CoNLL text, and writes the predictions into that text."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mst_fast._kernels.conll.scanner import Block
from mst_fast._kernels.conll.writer import rewritten
from mst_fast._kernels.parser.labeled_kbest import LabeledKBestDecoder
from mst_fast._kernels.parser.parser import ParserKernel
from mst_fast.parser.conll.kbest_output import interleaved
from mst_fast.parser.conll.layout import DECLARATION
from mst_fast.parser.conll.tree_validation import Ints, checked_heads
from mst_fast.parser.conll.word import DEPREL
from mst_fast.parser.model.confidence import compute_confidences
from mst_fast.parser.model.inference import HEADS, ParseTask, parse_task
from mst_fast.parser.model.kbest import find_kbest_parses
from mst_fast.parser.model.model import Model
from mst_fast.parser.model.preprocessing import Preprocessor
from mst_fast.parser.model.unknown_values import UnknownValues, find_unknown_values


@dataclass(frozen=True)
class ParseOptions:
    retag: Collection[str]  # the columns to predict even where the input has values
    keep_heads: bool
    confidence: bool
    k: int | None = None  # the maximum number of trees per sentence; None for 1-best output


class ParsedBlock(NamedTuple):
    text: bytes
    unknown_values: list[UnknownValues]


class Pipeline:
    """Holds the working memory of one thread. Threads may share the model."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.parser_kernel = ParserKernel(model.settings)
        self.preprocessor = Preprocessor(
            model.columns, model.tagger, model.lemmatizer, is_idempotent=model.is_idempotent
        )

    @cached_property
    def ranking(self) -> LabeledKBestDecoder:
        return LabeledKBestDecoder(self.model.settings)

    def run(self, block: Block, nfc_block: Block, options: ParseOptions, first_sentence_number: int = 1) -> ParsedBlock:
        """Parse a block, with features from `nfc_block` and output text from `block`.

        In k-best output, the sentences are numbered from `first_sentence_number`.
        """
        model = self.model
        starts = block.sentence_starts
        known = (checked_heads(block), block.column(DEPREL)) if options.keep_heads else None
        overlay, attributes = self.preprocessor.process_block(nfc_block, options.retag)
        task = ParseTask.of(model, attributes, starts, known)
        with_scores = options.k is not None or (options.confidence and bool((task.fixed[HEADS] < 0).any()))
        parses = [parse_task(task, self.parser_kernel, with_scores)]
        if options.k is not None:
            kbest_parses = find_kbest_parses(task, self.parser_kernel, self.ranking, parses[0], options.k)
            parses = kbest_parses.parses
        thousandths: Iterable[Ints | None] = [None] * len(parses)
        if options.confidence:
            thousandths = np.rint(compute_confidences(task, self.parser_kernel, parses) * 1000).astype(np.intc)

        # In a file that declares its columns, every output block must have the same layout.
        output_columns = [*model.predictable_column_names, "head", "deprel"]
        layout = block.layout.add_missing_columns([*output_columns, "misc"] if options.confidence else output_columns)
        is_new = (
            np.ones(block.sentence_count, np.uint8) if known is None else _find_incomplete_sentences(starts, *known)
        )
        texts = [
            rewritten(block, layout, overlay, parse.trees, task.names, is_new=is_new, confidences=parse_confidences)
            for parse, parse_confidences in zip(parses, thousandths)
        ]
        text = (
            texts[0] if options.k is None else interleaved(texts, kbest_parses.scores.T.tolist(), first_sentence_number)
        )
        if layout is not block.layout:
            text = DECLARATION.sub(lambda _: layout.declaration.encode(), text)
        return ParsedBlock(text, find_unknown_values(overlay))


def _find_incomplete_sentences(starts: Ints, heads: Ints, labels: list[str]) -> NDArray[np.uint8]:
    """Return a flag per sentence: whether any head or label is missing."""
    is_missing = (heads < 0) | np.array([not label for label in labels], bool)
    missing_counts = np.concatenate([[0], np.cumsum(is_missing)])
    return np.asarray(np.diff(missing_counts[starts]) > 0, np.uint8)
