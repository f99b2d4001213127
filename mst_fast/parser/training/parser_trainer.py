"""Trains the parser: the pruner first, then arcs and labels together, then the temperatures for confidences."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from mst_fast._kernels.features.parts import KINDS
from mst_fast._kernels.linear.mira import Mira
from mst_fast._kernels.linear.weights import Weights
from mst_fast._kernels.parser.compiled_model import MAX_LABELS
from mst_fast._kernels.parser.parser import ParserKernel
from mst_fast._kernels.parser.pruner_training import PrunerTrainerKernel
from mst_fast._kernels.parser.trainer import ParserTrainerKernel
from mst_fast.parser.evaluation.match_counts import strip_subtype
from mst_fast.parser.model.columns import Columns
from mst_fast.parser.model.inference import ParseTask, parse_task
from mst_fast.parser.model.model import Model
from mst_fast.parser.model.rules import NO_RULES
from mst_fast.parser.training import parser_templates
from mst_fast.parser.training.calibration import fit_temperatures
from mst_fast.parser.training.corpus import Corpus
from mst_fast.parser.training.epoch_loop import EpochRunner, ExampleIndices, compute_table_bits
from mst_fast.parser.training.label_rules import learn_rules
from mst_fast.parser.training.options import RECIPES, Options
from mst_fast.parser.training.reports import Epoch
from mst_fast.parser.training.tagger_trainer import TaggerTrainingResult

PRUNER_EPOCHS = 2
MIN_MULTI_ROOT_FRACTION = 0.01  # below this fraction, sentences with several roots count as annotation errors
MAX_HELD_OUT_WORDS = 4000  # and at most a tenth of the data
GOLD_SENTENCE_FRACTION = 0.1  # the fraction that keep their gold tags in an epoch, if there are predicted tags
GOLD_WORD_FRACTION = 0.5  # the same for the words of the other sentences


class ParserTrainingJob:
    def __init__(
        self,
        corpus: Corpus,
        dev: Corpus | None,
        columns: Columns,
        options: Options,
        epoch_runner: EpochRunner,
    ) -> None:
        self.corpus = corpus
        self.predicted_attributes: list[NDArray[np.uint32]] = []
        self.dev = dev
        self.columns = columns
        self.options = options
        self.recipe = RECIPES[options.features]
        self.epoch_runner = epoch_runner
        self.gold = self.corpus.projectivize() if options.pseudo_projective else self.corpus
        self.root_labels, self.other_labels = self.gold.find_label_sets()
        self.labels = sorted({*self.root_labels, *self.other_labels})
        if len(self.labels) > MAX_LABELS:
            raise ValueError(f"the training data has {len(self.labels):,} labels; the limit is {MAX_LABELS:,}")
        label_indices = {name: index for index, name in enumerate(self.labels)}
        self.gold_label_indices = np.array([label_indices.get(name, -1) for name in self.gold.labels], np.intc)
        self.gold_label_indices[self.gold.heads < 0] = -1
        self.sentences = np.flatnonzero(self.gold.count_per_sentence(self.gold.heads >= 0))

    def set_tagger_output(self, tagger_output: TaggerTrainingResult) -> None:
        """Replace the training words' attributes by those that need the trained tagger and lemmatizer."""
        self.corpus = replace(self.corpus, words=tagger_output.gold_attributes)
        self.predicted_attributes = tagger_output.predicted_attributes

    def set_dev_attributes(self, attributes: NDArray[np.uint32]) -> None:
        assert self.dev
        self.dev = replace(self.dev, words=attributes)

    def train(self, on_epoch: Callable[[Epoch], object] | None) -> Model:
        """Train all epochs, and return the calibrated model: the best epoch's if there is dev data, else the last's."""
        options = self.options
        is_pruned = options.features == "rich" or options.order == 2
        # Each table is as small as accuracy allows, since weight lookups dominate parsing time.
        arc_bits = self._compute_table_bits(32 if is_pruned and options.order == 1 else 64, 23)
        arcs = Mira(arc_bits, self.recipe.caution, self.recipe.largest_step)
        labeler = Mira(self._compute_table_bits(4, 21), caution=1)
        model = self._make_untrained_model(arcs, labeler)
        # Without dev data, a sample is held out of the first epochs, used to fit the temperatures, and then trained on.
        held_out = self.sentences[:0] if self.dev else self._sample_held_out_sentences()
        early_sentences = np.setdiff1d(self.sentences, held_out)
        early_epochs = (options.epochs + 1) // 2
        if is_pruned:
            model = replace(model, pruner=self._train_pruner(model, early_sentences))
        learn = self._make_learn_function(model, arcs, labeler)

        def make_averaged_model() -> Model:
            return replace(model, arcs=arcs.averaged(), labeler=labeler.averaged())

        best_model = model
        best_scores = -1.0, -1.0
        temperatures = {}
        for epoch_number in range(1, options.epochs + 1):
            self._run_epoch(
                learn, early_sentences if epoch_number <= early_epochs else self.sentences, f"epoch {epoch_number}"
            )
            if len(held_out) and epoch_number == early_epochs:
                temperatures = fit_temperatures(
                    make_averaged_model(),
                    replace(self.corpus, words=self._sample_word_attributes()).select_sentences(held_out),
                )
            epoch = Epoch(epoch_number)
            if self.dev:
                current_model = make_averaged_model()
                las, uas = _compute_attachment_scores(current_model, self.dev)
                epoch = Epoch(epoch_number, uas, las, is_best=(las, uas) > best_scores)
                if epoch.is_best:
                    best_model = current_model
                    best_scores = las, uas
            arcs.shrink(self.recipe.shrink)
            if on_epoch:
                on_epoch(epoch)
        if self.dev:
            return replace(best_model, **fit_temperatures(best_model, self.dev))
        if early_epochs == options.epochs:
            self._run_epoch(learn, held_out, "held-out sentences")
        return replace(make_averaged_model(), **temperatures)

    def _compute_table_bits(self, slots_per_word: int, max_bits: int) -> int:
        return compute_table_bits(slots_per_word * len(self.gold.heads), max_bits)

    def _make_untrained_model(self, arcs: Mira, labeler: Mira) -> Model:
        unused_part_types = {part_type.name for part_type in KINDS if part_type.order > self.options.order}
        if self.options.decoder == "eisner":
            # Projective decoding yields no crossings, so no update would lower those weights.
            unused_part_types.add("crossing")
        templates = self.recipe.templates | parser_templates.ROUGH
        for part_type, texts in parser_templates.FOR_PREDICTED_TAGS.items() if self.predicted_attributes else ():
            templates[part_type] = templates[part_type] + texts
        return Model(
            columns=self.columns,
            templates={
                part_type: texts for part_type, texts in templates.items() if part_type not in unused_part_types
            },
            between=self.recipe.between,
            plain_has_direction=self.recipe.plain_has_direction,
            labels=self.labels,
            root_labels=self.root_labels,
            other_labels=self.other_labels,
            rules=learn_rules(self.corpus) if self.recipe.has_rules else NO_RULES,
            order=int(self.options.order),
            decoder=str(self.options.decoder),
            single_root=bool((self.gold.count_per_sentence(self.gold.heads == 0) > 1).mean() < MIN_MULTI_ROOT_FRACTION),
            pseudo_projective=bool(self.options.pseudo_projective),
            candidates=10 if self.predicted_attributes else 8,
            screen_beam=8.0 if self.predicted_attributes else 6.0,
            beam=5.0,
            reach=0.5,
            temperature=0.3,
            pruner_temperature=1.1,
            label_temperature=0.2,
            arcs=arcs.weights,
            labeler=labeler.weights,
            pruner=None,
        )

    def _train_pruner(self, model: Model, sentences: ExampleIndices) -> Weights:
        """Train the head pruner on the sentence indices `sentences`, and return its averaged weights."""
        pruner = Mira(self._compute_table_bits(4, 19), caution=1)
        pruner_trainer = PrunerTrainerKernel(replace(model, order=1).settings, pruner)

        def learn(words: NDArray[np.uint32], batch: ExampleIndices) -> None:
            pruner_trainer.learn(words, self.gold.starts, self.gold.heads, batch)

        for _ in range(PRUNER_EPOCHS):
            self._run_epoch(learn, sentences, "pruner")
        return pruner.averaged()

    def _make_learn_function(self, model: Model, arcs: Mira, labeler: Mira) -> Callable[..., None]:
        """Return a function of (word attributes, sentence indices) that updates `arcs` and `labeler`."""
        trainer = ParserTrainerKernel(
            model.settings,
            arc_mira=arcs,
            label_mira=labeler,
            learner=self.options.learner,
            k=self.options.k,
            seed=self.options.seed,
            cost=self.recipe.cost,
            blur=self.recipe.blur,
        )
        return lambda words, batch: trainer.learn(
            words, self.gold.starts, self.gold.heads, self.gold_label_indices, batch
        )

    def _run_epoch(self, learn: Callable[..., None], sentences: ExampleIndices, title: str) -> None:
        self.epoch_runner.run_epochs(1, partial(learn, self._sample_word_attributes()), sentences, title)

    def _sample_word_attributes(self) -> NDArray[np.uint32]:
        """Return word attributes with a new random mixture of gold and predicted tags, so the parser handles both."""
        words = self.corpus.words
        if not self.predicted_attributes:
            return words
        rng = self.epoch_runner.rng
        lengths = np.diff(self.corpus.starts)
        versions = np.repeat(rng.integers(len(self.predicted_attributes), size=len(lengths)), lengths)
        is_gold = np.repeat(rng.random(len(lengths)) < GOLD_SENTENCE_FRACTION, lengths) | (
            rng.random(len(words)) < GOLD_WORD_FRACTION
        )
        words = words.copy()
        for version_index, version in enumerate(self.predicted_attributes):
            np.copyto(words, version, where=((versions == version_index) & ~is_gold)[:, None])
        return words

    def _sample_held_out_sentences(self) -> ExampleIndices:
        """Return the indices of a random sample of sentences for calibration."""
        shuffled = self.epoch_runner.rng.permutation(self.sentences)
        cumulative_lengths = np.cumsum(np.diff(self.gold.starts)[shuffled])
        return shuffled[cumulative_lengths <= min(MAX_HELD_OUT_WORDS, int(cumulative_lengths[-1]) // 10)]


def _compute_attachment_scores(model: Model, dev: Corpus) -> tuple[float, float]:
    """Return the LAS and UAS of `model` on `dev`, in percent."""
    task = ParseTask.of(model, dev.words, dev.starts)
    heads, labels = parse_task(task, ParserKernel(model.settings)).trees
    is_head_correct = heads == dev.heads
    scored_count = int((dev.heads >= 0).sum())
    is_label_correct = [
        strip_subtype(task.names[index]) == strip_subtype(gold or "_") for index, gold in zip(labels, dev.labels)
    ]
    return 100 * int((is_head_correct & is_label_correct).sum()) / scored_count, 100 * int(
        is_head_correct.sum()
    ) / scored_count
