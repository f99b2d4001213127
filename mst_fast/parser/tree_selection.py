"""Select sentences from a treebank and draw them, optionally with their gold trees."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mst_fast._kernels.conll.scanner import Block
from mst_fast.parser import drawing
from mst_fast.parser.drawing.arcs import OUTSIDE_SENTENCE, UNKNOWN, GoldArc
from mst_fast.parser.evaluation.alignment import UNMATCHED, align
from mst_fast.parser.evaluation.words import NO_HEAD, ROOT, ValueCodes, Words
from mst_fast.parser.io.compression import COMPRESSIONS
from mst_fast.parser.io.paths import File, is_path
from mst_fast.parser.io.writers import open_output, reject_input_overwrite
from mst_fast.parser.sentences import treebank
from mst_fast.parser.sentences.sentence import Sentence
from mst_fast.parser.sentences.treebank import Source

_NON_SVG_EXTENSIONS = "avif|bmp|docx|dot|emf|eps|gif|heic|ico|jpe?g|jxl|p[bgnp]m|pdf|png|pptx|ps|tex|tiff?|txt|webp|wmf"
_COMPRESSION_SUFFIXES = "|".join(re.escape(suffix) for codec in COMPRESSIONS for suffix in codec.suffixes)
_NON_SVG_PATH = re.compile(rf"\.({_NON_SVG_EXTENSIONS})({_COMPRESSION_SUFFIXES})?$", re.IGNORECASE)
_NUMBER_RANGE = re.compile(r"([0-9]{1,18})(?:-([0-9]{1,18}))?")


class _NumberedSentence(NamedTuple):
    number: int  # 1-based, counting only sentences with words
    sentence: Sentence


def show(
    text: Source, output: File | None = None, *, gold: Source | None = None, sentence: int | str | None = None
) -> None:
    """Draw trees on stdout, or as one SVG image in `output`. The options are those of `mst-fast show`.

    `text` and `gold` are files or sentences in memory. `gold` is drawn beside each tree, with the differences marked.
    `sentence` is a number from 1, a range such as "3-5", or a `sent_id`.
    """
    if is_path(output) and _NON_SVG_PATH.search(str(output)):
        raise ValueError(f"{output}: pictures are written as SVG only; end the name in .svg")
    destination = "-" if output is None else output
    for source in (text, gold):
        if is_path(source) and is_path(destination):
            reject_input_overwrite(source, destination, "the picture")
    name = treebank.get_display_name(text)
    blocks: Iterable[Block] = treebank.blocks(text)
    gold_alignment = None
    if gold is not None:
        blocks = list(blocks)
        gold_alignment = _GoldAlignment(gold, blocks, name)
    nonempty = (item for block in blocks for item in treebank.extract_sentences(block) if item.words)
    selected: Iterable[_NumberedSentence] = (_NumberedSentence(*pair) for pair in enumerate(nonempty, 1))
    if sentence is not None:
        selected = _select_sentences(selected, str(sentence))
        if not selected:
            raise ValueError(f"{name}: there is no sentence {sentence}")
    pairs = ((item, gold_alignment.get_arcs(number) if gold_alignment else None) for number, item in selected)
    with open_output(destination) as stream:
        if output is not None:
            stream.write(drawing.svg_beside(pairs).encode())
        else:
            for item, sentence_gold in pairs:
                stream.write(f"{drawing.text(item, sentence_gold)}\n\n".encode())


def _select_sentences(sentences: Iterable[_NumberedSentence], selector: str) -> list[_NumberedSentence]:
    """Return the sentences that match `selector`.

    A single number is a 1-based position if the file has that many sentences. Anything else is a `sent_id` if a
    sentence has it, and otherwise a range of positions.
    """
    range_match = _NUMBER_RANGE.fullmatch(selector)
    requested_numbers = (
        range(int(range_match[1]), int(range_match[2] or range_match[1]) + 1) if range_match else range(0)
    )
    sent_id = selector.removeprefix("sent_id=")
    by_number = []
    by_id = []
    for item in sentences:
        if item.number in requested_numbers:
            if selector.isdecimal():
                return [item]
            by_number.append(item)
        if item.sentence.comment("sent_id") == sent_id:
            by_id.append(item)
    return by_id or by_number


class _GoldAlignment:
    """The gold trees mapped onto the drawn file's words, which are aligned with the gold words as in `evaluate`."""

    def __init__(self, gold: Source, blocks: Iterable[Block], name: str) -> None:
        codes = ValueCodes()
        self.gold = Words.of(gold, codes, is_gold=True)
        system = Words.from_blocks(blocks, name, codes, allow_missing=True, allow_cycles=True)
        self.starts = system.sentence_starts
        self.gold_indices = align(self.gold, system, codes).gold_indices
        self.labels = list(codes["deprel"])

    def get_arcs(self, number: int) -> list[GoldArc]:
        """Return the gold arc of each word in sentence `number` (1-based)."""
        return list(self._map_gold_arcs(self.gold_indices[self.starts[number - 1] : self.starts[number]]))

    def _map_gold_arcs(self, matches: NDArray[np.int64]) -> Iterator[GoldArc]:
        word_ids = {match: word_id for word_id, match in enumerate(matches.tolist(), 1)} | {ROOT: 0, NO_HEAD: UNKNOWN}
        for match in matches:
            if match == UNMATCHED:
                yield GoldArc(OUTSIDE_SENTENCE, "?")
            else:
                label = self.labels[self.gold.columns["deprel"][match]]
                yield GoldArc(word_ids.get(self.gold.heads[match], OUTSIDE_SENTENCE), label or "_")
