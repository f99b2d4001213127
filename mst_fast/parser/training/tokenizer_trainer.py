"""Trains the tokenizer on the raw text reconstructed from a treebank."""

import re
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from mst_fast._kernels.conll.scanner import Block
from mst_fast._kernels.edit_scripts.classifier import ATTRIBUTE_COUNT
from mst_fast._kernels.edit_scripts.scripts import CaseMode
from mst_fast._kernels.features.surface import NAMES
from mst_fast._kernels.linear.lexicon import Lexicon
from mst_fast._kernels.linear.mira import Mira
from mst_fast._kernels.tokenizer.sentence_boundaries import (
    WORD_CLASS_KEYS,
    SentenceBoundaryDetector,
    compute_token_surfaces,
)
from mst_fast._kernels.tokenizer.text_buffer import TextBuffer
from mst_fast._kernels.tokenizer.token_boundaries import (
    GAP_CONTEXT_COUNT,
    BoundaryRule,
    TokenBoundaryDetector,
    compute_gap_contexts,
)
from mst_fast.parser.conll.word import get_column_indices
from mst_fast.parser.model.components import EditModel, SentenceBoundaryModel, TokenBoundaryModel, Tokenizer
from mst_fast.parser.training import preprocessing_templates
from mst_fast.parser.training.detokenization import extract_tokens
from mst_fast.parser.training.edits import EditTrainer
from mst_fast.parser.training.epoch_loop import EpochRunner, compute_table_bits
from mst_fast.parser.training.frequencies import count_occurrences, find_mode_indices
from mst_fast.parser.training.privacy import Origin, classify_token

FOLD_COUNT = 32  # a chunk's lexicon has only the other folds' tokens, as new text's has only the training tokens
MIN_BOUNDARY_RULE_COUNT = 10  # gaps with one context, plus as many for each exception
MIN_CLASSIFIER_EXCEPTION_RATE = 0.0005  # the rate of exceptions at which the classifier decides a context
TOKEN_EPOCHS = 10
SENTENCE_EPOCHS = 6
SENTENCE_LEARNING_RATE = 0.1
SENTENCE_DROPOUT = 0.1
SENTENCE_THRESHOLD = -0.9
SENTENCES_PER_CHUNK = 8
MIN_WORD_CLASS_COUNT = 4  # occurrences, so that word classes are no more reliable in training than in new text
_CASE_OR_VERB_FORM = re.compile(r"(?:Case|VerbForm)=\w+")


def train_tokenizer(blocks: list[Block], origins: list[Origin], epoch_runner: EpochRunner) -> Tokenizer:
    trainer = _TokenizerTrainer(blocks, epoch_runner)
    return Tokenizer(
        trainer.train_token_boundaries(), trainer.train_sentence_boundaries(), trainer.train_multiword_splitter(origins)
    )


class _TokenizerTrainer:
    def __init__(self, blocks: list[Block], epoch_runner: EpochRunner) -> None:
        self.blocks = blocks
        self.epoch_runner = epoch_runner
        self.tokens = extract_tokens(blocks, varied=True)
        self.text = TextBuffer()
        self.text.feed(self.tokens.text)
        self.starts = np.cumsum([0, *(len(form) - form.count(" ") for form in self.tokens.forms)], dtype=np.intc)
        self.word_starts = np.cumsum([0, *(words.count("\t") + 1 for words in self.tokens.words)])  # for each token
        self.surfaces = compute_token_surfaces(self.text, self.starts)
        self.bounds = np.array([0, *self.tokens.sentence_ends], np.int64)  # of sentences, in tokens
        sentence_folds = np.arange(len(self.bounds) - 1) * FOLD_COUNT // (len(self.bounds) - 1)
        self.token_folds = np.repeat(np.uint32(1) << sentence_folds.astype(np.uint32), np.diff(self.bounds))

    def train_token_boundaries(self) -> TokenBoundaryModel:
        gold = np.zeros(self.text.count + 1, np.uint8)
        gold[self.starts] = 1
        contexts = compute_gap_contexts(self.text)
        boundary_rules = _learn_boundary_rules(contexts, gold[1:-1])
        classified_count = int(np.count_nonzero(boundary_rules[contexts] == BoundaryRule.USE_CLASSIFIER))
        mira = Mira(compute_table_bits(16 * classified_count, 21), caution=1)
        known_tokens = _build_fold_lexicon(self.surfaces[:, NAMES.index("word")], self.token_folds)
        component = TokenBoundaryModel(
            preprocessing_templates.TOKEN_BOUNDARY_SCHEMA, boundary_rules.tolist(), known_tokens, mira.weights
        )
        # Chunks of two sentences, to include the gap between them.
        bounds = np.union1d(self.bounds[::2], self.bounds[-1])
        folds = self._compute_other_fold_masks(bounds)
        learn = partial(
            TokenBoundaryDetector(component.settings).learn,
            mira,
            self.text,
            gold,
            self.starts[bounds].astype(np.int64),
            folds,
        )
        self.epoch_runner.run_epochs(TOKEN_EPOCHS, learn, np.arange(len(folds)), "tokens")
        return replace(component, weights=mira.averaged())

    def train_sentence_boundaries(self) -> SentenceBoundaryModel:
        is_last = np.zeros(len(self.surfaces), np.uint8)
        is_last[self.bounds[1:] - 1] = 1
        is_inner = np.roll(is_last, 1) == 0
        inner_forms = _build_fold_lexicon(self.surfaces[is_inner, NAMES.index("form")], self.token_folds[is_inner])
        mira = Mira(compute_table_bits(4 * len(is_last), 19), caution=1)
        component = SentenceBoundaryModel(
            preprocessing_templates.SENTENCE_BOUNDARY_SCHEMA,
            inner_forms,
            self._build_word_class_lexicon(),
            SENTENCE_THRESHOLD,
            mira.weights,
        )
        paragraph_starts = np.flatnonzero(np.array([gap == "\n\n" for gap in self.tokens.gaps])) + 1
        # The chunks shift each epoch, since a chunk's end is not a training example.
        for epoch in range(SENTENCE_EPOCHS):
            bounds = np.union1d([0, len(is_last), *paragraph_starts], self.bounds[epoch::SENTENCES_PER_CHUNK])
            learn = partial(
                SentenceBoundaryDetector(component.settings).learn,
                *(mira, self.text, self.starts, is_last, bounds, self._compute_other_fold_masks(bounds)),
                *(SENTENCE_LEARNING_RATE, SENTENCE_DROPOUT),
            )
            self.epoch_runner.run_epochs(
                1, partial(learn, self.epoch_runner.generate_seed()), np.arange(len(bounds) - 1), "sentences"
            )
        return replace(component, weights=mira.averaged())

    def train_multiword_splitter(self, word_origins: list[Origin]) -> EditModel | None:
        """Train the classifier that splits multiword tokens, or return None if the data has none."""
        if not any("\t" in words for words in self.tokens.words):
            return None
        origins = [
            classify_token(form, word_origins[start:stop])
            for form, (start, stop) in zip(self.tokens.forms, pairwise(self.word_starts.tolist()))
        ]
        edit_trainer = EditTrainer(self.tokens.forms, list(self.tokens.words), origins, (CaseMode.PRESERVE,))
        attributes = np.pad(self.surfaces, [(0, 0), (0, ATTRIBUTE_COUNT - len(NAMES))])
        return edit_trainer.train(
            attributes, np.arange(len(attributes)), preprocessing_templates.MULTIWORDS, self.epoch_runner, by_type=False
        )

    def _build_word_class_lexicon(self) -> Lexicon:
        """Return the most frequent word class of each frequent word, and of each frequent suffix of the other words.

        A class combines UPOS, Case and VerbForm. Its lowest bit marks a finite verb.
        """
        columns = get_column_indices(["upos", "feats"])
        tags = [tag for block in self.blocks for tag in zip(*map(block.column, columns))]
        class_indices: dict[tuple[str, ...], int] = {}
        class_by_tag = {}
        for upos, feats in dict.fromkeys(tags):
            features = _CASE_OR_VERB_FORM.findall(feats)
            is_finite = upos in ("VERB", "AUX") and features in ([], ["VerbForm=Fin"])
            class_by_tag[upos, feats] = (
                2 * class_indices.setdefault((upos, *features), len(class_indices) + 1) + is_finite
            )
        word_classes = np.array([class_by_tag[tags[word]] for word in self.word_starts[:-1]], np.intc)
        words, *suffixes = (self.surfaces[:, NAMES.index(name)] for name in WORD_CLASS_KEYS)
        is_rare = count_occurrences(words) < MIN_WORD_CLASS_COUNT
        keys = np.concatenate([words[~is_rare], *(suffix[is_rare] for suffix in suffixes)])
        values = np.concatenate([word_classes[~is_rare], *[word_classes[is_rare]] * len(suffixes)])
        is_common = count_occurrences(keys) >= MIN_WORD_CLASS_COUNT
        selected = find_mode_indices(keys[is_common], values[is_common])
        return Lexicon(keys[is_common][selected], values[is_common][selected])

    def _compute_other_fold_masks(self, bounds: NDArray[np.int64]) -> NDArray[np.uint32]:
        """Return, for each chunk of tokens between `bounds`, the bit mask of the folds that it does not overlap."""
        folds: NDArray[np.uint32] = ~np.bitwise_or.reduceat(self.token_folds, bounds[:-1])
        return folds


def _learn_boundary_rules(contexts: NDArray[np.intc], is_boundary: NDArray[np.uint8]) -> NDArray[np.intp]:
    """Return the rule for each gap context: its majority outcome, the classifier, or the default if it is rare."""
    gap_counts = np.bincount(contexts, minlength=GAP_CONTEXT_COUNT)
    boundary_counts = np.bincount(contexts[is_boundary == 1], minlength=GAP_CONTEXT_COUNT)
    exception_counts = np.minimum(boundary_counts, gap_counts - boundary_counts)
    boundary_rules = np.where(2 * boundary_counts > gap_counts, BoundaryRule.BOUNDARY, BoundaryRule.NO_BOUNDARY)
    boundary_rules[gap_counts < MIN_BOUNDARY_RULE_COUNT * (1 + exception_counts)] = BoundaryRule.USE_HEURISTIC
    boundary_rules[(exception_counts >= 2) & (exception_counts >= MIN_CLASSIFIER_EXCEPTION_RATE * gap_counts)] = (
        BoundaryRule.USE_CLASSIFIER
    )
    return boundary_rules


def _build_fold_lexicon(keys: NDArray[np.uint32], folds: NDArray[np.uint32]) -> Lexicon:
    """Return a lexicon from each key to the bit mask of the folds in which it occurs."""
    unique_keys, key_indices = np.unique(keys, return_inverse=True)
    fold_masks = np.zeros(len(unique_keys), np.uint32)
    np.bitwise_or.at(fold_masks, key_indices, folds)
    return Lexicon(unique_keys, fold_masks)
