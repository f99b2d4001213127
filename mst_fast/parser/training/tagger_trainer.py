"""Trains the tagger and the lemmatizer, and computes their jackknifed predictions for the training data."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from mst_fast._kernels.conll.predicted_columns import Overlay
from mst_fast._kernels.conll.scanner import Block
from mst_fast._kernels.edit_scripts.scripts import CaseMode
from mst_fast._kernels.features.surface import NAMES
from mst_fast._kernels.linear.lexicon import Lexicon
from mst_fast._kernels.linear.mira import Mira
from mst_fast._kernels.linear.weights import Weights
from mst_fast._kernels.linear.word_attributes import surfaces
from mst_fast._kernels.tagger import tag_candidates, tag_set
from mst_fast._kernels.tagger.lemmatizer import LemmatizerKernel, compute_lemma_attributes
from mst_fast._kernels.tagger.tagger import EMPTY_SUFFIX, TAG_PREDICTION_DTYPE, PassDirection, TaggerKernel, write_tags
from mst_fast.parser.conll.tree_validation import Ints
from mst_fast.parser.conll.word import COLUMNS, FORM, LEMMA, get_column_indices
from mst_fast.parser.model.columns import TAG_COLUMNS, Columns
from mst_fast.parser.model.components import EditModel, Tagger
from mst_fast.parser.training import preprocessing_templates
from mst_fast.parser.training.corpus import compute_sentence_starts
from mst_fast.parser.training.edits import EditTrainer
from mst_fast.parser.training.epoch_loop import EpochRunner, ExampleIndices, compute_table_bits
from mst_fast.parser.training.frequencies import count_occurrences, count_pairs
from mst_fast.parser.training.privacy import Origin, redact_values

type TagChoices = NDArray[np.void]  # of CHOICE

FOLD_COUNT = 4
FOLD_CHUNK_WORDS = 1000  # consecutive words per fold, so that the other folds lack the rare words of its documents
EPOCHS = 7
FOLD_EPOCHS = 3
LEARNING_RATE = 0.05
DROPOUT = 0.2
VERSION_DROPOUTS = 0, 0.3, 0.3, 0.3, 0.3  # varied tagging errors keep the parser from memorizing them
MAX_ATOMS = 256
MIN_SUFFIX_COUNT = 100  # occurrences in rare words
MAX_TAGS_PER_SUFFIX = 160  # tags
MAX_SHORT_STEM = 3  # letters
_AGREEMENT = re.compile(r"(?:^|\|)((?:Case|Gender|Number)=[^|]*)")


@dataclass
class TaggerTrainingResult:
    tagger: Tagger | None
    lemmatizer: EditModel | None
    gold_attributes: NDArray[np.uint32]  # the parser's attributes of the training words, under their own tags
    predicted_attributes: list[NDArray[np.uint32]]  # the same under several versions of predicted tags


def train_tagger_and_lemmatizer(
    blocks: list[Block], origins: list[Origin], columns: Columns, epoch_runner: EpochRunner
) -> TaggerTrainingResult:
    """Train the tagger and the lemmatizer, and compute the parser's training attributes by jackknifing.

    The tags, lemmas and ambiguities of each fold come from models trained on the other folds.
    """
    text = _TrainingText(blocks, origins, columns)
    tagger_trainer = _TaggerTrainer(text, epoch_runner) if text.tag_columns else None
    lemmatizer_trainer = _LemmatizerTrainer(text, epoch_runner) if "lemma" in columns.used else None
    tagger, tag_versions = tagger_trainer.train() if tagger_trainer else (None, [])
    fold_taggers = tagger_trainer.fold_taggers if tagger_trainer else []
    fold_lemmatizers = (
        [lemmatizer_trainer.train(text.word_folds != fold) for fold in range(FOLD_COUNT)] if lemmatizer_trainer else []
    )
    predicted_attributes = [
        text.compute_attributes(text.predict_overlays(tagger, version, fold_lemmatizers), fold_taggers)
        for version in (tag_versions if tagger_trainer else (None,))
    ]
    lemmatizer = lemmatizer_trainer.train(text.word_folds >= 0) if lemmatizer_trainer else None
    return TaggerTrainingResult(
        tagger, lemmatizer, text.compute_attributes(text.overlays, fold_taggers), predicted_attributes
    )


def _is_learnable(values: list[str]) -> bool:
    """Return False if no word has a value, or if nearly every word has a value of its own."""
    return any(values) and len(set(values)) <= max(len(values) // 4, 500)


class _TrainingText:
    """The training words of all blocks, concatenated and assigned to folds."""

    def __init__(self, blocks: list[Block], origins: list[Origin], columns: Columns) -> None:
        self.origins = origins
        self.columns = columns
        self.overlays = [Overlay(block, columns.dashes) for block in blocks]
        self.surfaces = np.concatenate([surfaces(overlay) for overlay in self.overlays])
        self.starts = compute_sentence_starts(blocks)
        block_starts = np.cumsum([0, *(block.word_count for block in blocks)])
        self.block_spans = [slice(start, stop) for start, stop in pairwise(block_starts)]
        self.sentence_folds = (
            self.starts[:-1] // min(FOLD_CHUNK_WORDS, len(self.surfaces) // (4 * FOLD_COUNT) + 1) % FOLD_COUNT
        )
        self.word_folds = np.repeat(self.sentence_folds, np.diff(self.starts))
        used_values = {name: self.column(COLUMNS.index(name)) for name in TAG_COLUMNS if name in columns.used}
        redacted_values = {name: redact_values(values, origins, "|") for name, values in used_values.items()}
        self.tag_values = {name: values for name, values in redacted_values.items() if _is_learnable(values)}
        self.tag_columns = list(self.tag_values)

    def column(self, column_index: int) -> list[str]:
        return [value for overlay in self.overlays for value in overlay.column(column_index)]

    def predict_overlays(
        self, tagger: Tagger | None, tags: TagChoices | None, fold_lemmatizers: list[EditModel]
    ) -> Iterator[Overlay]:
        """Yield each block with `tags`, each fold's lemmas, and no values in a column that cannot be predicted."""
        replaced = get_column_indices(name for name in self.columns.used if name != "form")
        kernels = [
            LemmatizerKernel(lemmatizer.settings, get_column_indices(self.tag_columns))
            for lemmatizer in fold_lemmatizers
        ]
        for gold, span in zip(self.overlays, self.block_spans):
            overlay = Overlay(gold.block, self.columns.dashes, replaced=replaced)
            if tagger and tags is not None:
                write_tags(overlay, tagger.settings, tags[span])
            for fold, kernel in enumerate(kernels):
                kernel.lemmatize(overlay, self.surfaces[span], self.word_folds[span] == fold)
            yield overlay

    def compute_attributes(self, overlays: Iterable[Overlay], fold_taggers: list[Tagger]) -> NDArray[np.uint32]:
        """Return the parser's attributes of all words, with ambiguities from the lexicons of each word's fold."""
        block_attributes = []
        for overlay, span in zip(overlays, self.block_spans):
            attributes = self.columns.attributes(overlay)
            fold_attributes = attributes.copy()
            for fold, tagger in enumerate(fold_taggers):
                tagger.write_ambiguities(overlay, self.surfaces[span], fold_attributes)
                is_in_fold = self.word_folds[span] == fold
                attributes[is_in_fold] = fold_attributes[is_in_fold]
            block_attributes.append(attributes)
        return np.concatenate(block_attributes)


class _LemmatizerTrainer:
    def __init__(self, text: _TrainingText, epoch_runner: EpochRunner) -> None:
        self.epoch_runner = epoch_runner
        # If most words have no lemma, the parser expects empty lemmas, so learn them. Otherwise they are missing data.
        missing = "" if text.columns.used["lemma"].share < 0.5 else None
        lemmas = [lemma or missing for lemma in text.column(LEMMA)]
        self.edit_trainer = EditTrainer(
            text.column(FORM), lemmas, text.origins, (CaseMode.LOWER, CaseMode.PRESERVE, CaseMode.TITLE)
        )
        block_inputs = zip(text.overlays, (text.surfaces[span] for span in text.block_spans))
        self.attributes = np.concatenate(
            [
                compute_lemma_attributes(*block_input, get_column_indices(text.tag_columns))
                for block_input in block_inputs
            ]
        )

    def train(self, is_used: NDArray[np.bool_]) -> EditModel:
        """Train a lemmatizer on the words in the mask `is_used`."""
        return self.edit_trainer.train(
            self.attributes,
            np.flatnonzero(is_used),
            preprocessing_templates.LEMMAS,
            self.epoch_runner,
            by_type=True,
            max_short_stem=MAX_SHORT_STEM,
        )


class _TaggerTrainer:
    def __init__(self, text: _TrainingText, epoch_runner: EpochRunner) -> None:
        self.text = text
        self.epoch_runner = epoch_runner
        empty = [""] * len(text.surfaces)
        values = [text.tag_values.get(name, empty) for name in TAG_COLUMNS]
        gold = ["\t".join(row) for row in zip(*values)]
        counts = Counter(gold)
        if text.tag_columns[0] != "feats":  # a word without its main tag is untagged
            counts = Counter(
                {tag: count for tag, count in counts.items() if tag.split("\t")[TAG_COLUMNS.index(text.tag_columns[0])]}
            )
        self.tags = [tag for tag, _ in counts.most_common(tag_set.MAX_TAGS)]
        indices = {tag: index for index, tag in enumerate(self.tags)}
        self.gold = np.array([indices.get(tag, -1) for tag in gold], np.intc)
        self.atoms = _encode_atoms(self.tags, counts)
        self.fold_taggers = [
            self._make_untrained_tagger(text.sentence_folds != fold) for fold in range(FOLD_COUNT)
        ]  # lexicons only

    def train(self) -> tuple[Tagger, list[TagChoices]]:
        """Return the final tagger, and one version of the jackknifed training tags for each of `VERSION_DROPOUTS`."""
        folds = self.text.sentence_folds
        splits = [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(FOLD_COUNT)]
        backward_tags = np.zeros(len(self.gold), TAG_PREDICTION_DTYPE)
        backward_taggers = []
        for fold, (train_sentences, held_out_sentences) in enumerate(splits):
            backward_taggers.append(
                self._train_pass(
                    self.fold_taggers[fold], PassDirection.BACKWARD, backward_tags, train_sentences, FOLD_EPOCHS
                )
            )
            self._run_pass(
                TaggerKernel(backward_taggers[-1].settings),
                PassDirection.BACKWARD,
                backward_tags,
                backward_tags,
                held_out_sentences,
            )
        versions = [np.zeros_like(backward_tags) for _ in VERSION_DROPOUTS]
        for backward_tagger, (train_sentences, held_out_sentences) in zip(backward_taggers, splits):
            settings = self._train_pass(
                backward_tagger, PassDirection.FORWARD, backward_tags, train_sentences, FOLD_EPOCHS
            ).settings
            for version, dropout in zip(versions, VERSION_DROPOUTS):
                kernel = TaggerKernel(settings, dropout=dropout, seed=self.epoch_runner.generate_seed())
                for direction in (PassDirection.BACKWARD, PassDirection.FORWARD):
                    self._run_pass(kernel, direction, version, version, held_out_sentences)
        final_tagger = self._make_untrained_tagger(folds >= 0)
        for direction in (PassDirection.BACKWARD, PassDirection.FORWARD):
            final_tagger = self._train_pass(final_tagger, direction, backward_tags, np.arange(len(folds)), EPOCHS)
        return final_tagger, versions

    def _make_untrained_tagger(self, sentence_mask: NDArray[np.bool_]) -> Tagger:
        """Return a tagger with zero weights, and lexicons built from the sentences in `sentence_mask`."""
        word_mask = np.repeat(sentence_mask, np.diff(self.text.starts)) & (self.gold >= 0)
        surface, gold = self.text.surfaces[word_mask], self.gold[word_mask]
        keys, tags, counts = count_pairs(surface[:, NAMES.index("word")], gold)
        lexicon = Lexicon(keys, tags * tag_set.COUNT_LIMIT + np.minimum(counts, tag_set.COUNT_LIMIT - 1))
        empty_weights = Mira(4).weights
        suffixes = _build_suffix_lexicon(surface, gold)
        return Tagger(
            self.text.tag_columns,
            preprocessing_templates.TAGS,
            self.tags,
            self.atoms,
            lexicon,
            suffixes,
            empty_weights,
            empty_weights,
        )

    def _train_pass(
        self,
        tagger: Tagger,
        direction: PassDirection,
        backward_tags: TagChoices,
        sentences: ExampleIndices,
        epochs: int,
    ) -> Tagger:
        """Return `tagger` with the weights of its pass in `direction` trained on the sentence indices `sentences`."""

        def replace_weights(weights: Weights) -> Tagger:
            return (
                replace(tagger, forward=weights)
                if direction == PassDirection.FORWARD
                else replace(tagger, backward=weights)
            )

        mira = Mira(compute_table_bits(16 * len(self.gold), 22), caution=1)
        kernel = TaggerKernel(
            replace_weights(mira.weights).settings, mira, LEARNING_RATE, DROPOUT, self.epoch_runner.generate_seed()
        )
        learn = partial(self._run_pass, kernel, direction, backward_tags, np.empty_like(backward_tags))
        self.epoch_runner.run_epochs(epochs, learn, sentences, "tagger")
        return replace_weights(mira.averaged())

    def _run_pass(
        self,
        kernel: TaggerKernel,
        direction: PassDirection,
        backward_tags: TagChoices,
        output_tags: TagChoices,
        sentences: ExampleIndices,
    ) -> None:
        kernel.run(direction, self.text.surfaces, self.text.starts, self.gold, backward_tags, output_tags, sentences)


def _build_suffix_lexicon(surface: NDArray[np.uint32], gold: Ints) -> Lexicon:
    """Return a lexicon from each frequent suffix of rare words to its most frequent tags."""
    is_rare = count_occurrences(surface[:, NAMES.index("word")]) < tag_candidates.RARE_WORD_THRESHOLD
    suffixes = [np.full(is_rare.sum(), EMPTY_SUFFIX, np.uint32)]
    for length in range(1, tag_candidates.LEVELS + 1):
        suffix = surface[is_rare, NAMES.index(f"suffix{length}")]
        suffixes.append(np.where(count_occurrences(suffix) >= MIN_SUFFIX_COUNT, suffix, 0))
    keys, tags, _ = count_pairs(np.concatenate(suffixes), np.tile(gold[is_rare], len(suffixes)))
    rank = np.arange(len(keys)) - np.searchsorted(keys, keys)
    is_stored = (keys != 0) & (rank < MAX_TAGS_PER_SUFFIX)
    return Lexicon(keys[is_stored], tags[is_stored])


def _encode_atoms(tags: list[str], counts: Counter[str]) -> NDArray[np.uint32]:
    """Return `Tagger.atoms` for `tags`: up to `MAX_ATOMS` single values and then combinations, by frequency."""
    xpos_is_small = len({tag.split("\t")[1] for tag in tags}) <= tag_set.MAX_SMALL_XPOS_COUNT
    tag_atoms = {tag: list(_iter_atoms(tag, xpos_is_small)) for tag in tags}
    atom_counts: Counter[tuple[bool, str]] = Counter()
    for tag in tags:
        atom_counts.update(dict.fromkeys(tag_atoms[tag], counts[tag]))
    ranked = sorted(atom_counts, key=lambda atom: (atom[0], -atom_counts[atom]))[:MAX_ATOMS]
    indices = {atom: index for index, atom in enumerate(ranked)}
    atom_lists = [[indices[atom] for atom in tag_atoms[tag] if atom in indices] for tag in tags]
    return np.array([value for atoms in atom_lists for value in (len(atoms), *atoms)], np.uint32)


def _iter_atoms(tag: str, xpos_is_small: bool) -> Iterable[tuple[bool, str]]:
    """Yield (is_combination, text) for each atom of `tag`: its single values, agreement features and full text."""
    upos, xpos, feats = tag.split("\t")
    yield False, f"upos {upos}"
    if xpos:
        yield False, f"xpos {xpos if xpos_is_small else xpos[:2]}"
    yield from ((False, pair) for pair in dict.fromkeys(feats.split("|")) if pair)
    if len(bundle := _AGREEMENT.findall(feats)) > 1:
        yield True, " ".join(bundle)
    yield True, tag
