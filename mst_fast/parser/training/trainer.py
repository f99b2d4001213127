"""Trains a complete model: the tokenizer, the tagger and the lemmatizer, and then the parser on their output."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from mst_fast._kernels.conll.scanner import Block
from mst_fast.parser.conll.word import COLUMNS
from mst_fast.parser.evaluation.metrics import evaluate
from mst_fast.parser.io.paths import Path
from mst_fast.parser.model.input_validation import ColumnValidator
from mst_fast.parser.model.model import Model
from mst_fast.parser.model.pipeline import ParseOptions, Pipeline
from mst_fast.parser.model.preprocessing import Preprocessor
from mst_fast.parser.model.raw_text import read_raw_blocks
from mst_fast.parser.model.unknown_values import UnknownValueReport, find_unknown_values
from mst_fast.parser.sentences import treebank
from mst_fast.parser.sentences.sentence import Sentence
from mst_fast.parser.sentences.treebank import Source
from mst_fast.parser.training.column_statistics import compute_column_statistics
from mst_fast.parser.training.corpus import Corpus
from mst_fast.parser.training.data import filter_invalid_trees, read_blocks
from mst_fast.parser.training.detokenization import extract_tokens
from mst_fast.parser.training.epoch_loop import EpochRunner
from mst_fast.parser.training.options import Options
from mst_fast.parser.training.parser_trainer import ParserTrainingJob
from mst_fast.parser.training.privacy import classify_words, redact_values
from mst_fast.parser.training.reports import Epoch, Step
from mst_fast.parser.training.tagger_trainer import train_tagger_and_lemmatizer
from mst_fast.parser.training.tokenizer_trainer import train_tokenizer


def train_model(
    train: Source | Iterable[Path],
    dev: Source | None,
    options: Options,
    progress: bool,
    on_epoch: Callable[[Epoch], object] | None,
    on_step: Callable[[Step], object] | None,
) -> Model:
    """Train all components. Call `on_epoch` after each parser epoch, and `on_step` with each component's dev scores."""
    splits = [read_blocks(train), [] if dev is None else read_blocks(dev)]
    blocks, dev_blocks = filter_invalid_trees(splits, options.skip_invalid)
    columns = compute_column_statistics(blocks, options.columns)
    origins = classify_words(blocks)
    corpus = Corpus.of(blocks, columns)
    corpus = replace(corpus, labels=redact_values(corpus.labels, origins, ":"))
    dev_corpus = Corpus.of(dev_blocks, columns) if dev_blocks else None
    is_parser_only = options.parser_only or options.features == "paper" or "form" not in columns.used
    validator = ColumnValidator(columns, is_parser_only=is_parser_only)
    for block in dev_blocks:
        validator.check(block)
    epoch_runner = EpochRunner(options.seed, progress)
    # Constructed first, to detect invalid data before the long training.
    parser_job = ParserTrainingJob(corpus, dev_corpus, columns, options, epoch_runner)

    tokenizer = None if is_parser_only else train_tokenizer(blocks, origins, epoch_runner)
    tagger = lemmatizer = None
    if not is_parser_only and len(columns.used) > 1:
        tagger_output = train_tagger_and_lemmatizer(blocks, origins, columns, epoch_runner)
        parser_job.set_tagger_output(tagger_output)
        tagger = tagger_output.tagger
        lemmatizer = tagger_output.lemmatizer
    if dev_blocks:
        parser_job.set_dev_attributes(_compute_dev_attributes(Preprocessor(columns, tagger, lemmatizer), dev_blocks))
    model = replace(parser_job.train(on_epoch), tokenizer=tokenizer, tagger=tagger, lemmatizer=lemmatizer)
    if dev_blocks and on_step and not is_parser_only:
        for step in _evaluate_components(model, dev_blocks):
            on_step(step)
    return model


def _compute_dev_attributes(preprocessor: Preprocessor, dev: list[Block]) -> NDArray[np.uint32]:
    """Return the word attributes that `parse` would use, with missing and unknown values predicted."""
    report = UnknownValueReport()
    block_attributes = []
    for block in dev:
        overlay, attributes = preprocessor.process_block(block)
        report.add_block(find_unknown_values(overlay))
        block_attributes.append(attributes)
    report.emit_warning()
    return np.concatenate(block_attributes)


def _evaluate_components(model: Model, dev: list[Block]) -> list[Step]:
    """Score the tokenizer and the full pipeline on the text of `dev`, and the other components on its gold tokens.

    A column that is empty throughout `dev` is not scored.
    """
    pipeline = Pipeline(model)
    parse_options = ParseOptions(retag=model.predictable_column_names, keep_heads=False, confidence=False)
    gold = [sentence for block in dev for sentence in treebank.extract_sentences(block)]

    def parse_blocks(blocks: Iterable[Block]) -> list[Sentence]:
        return treebank.read_parser_output(
            b"".join([pipeline.run(block, block, parse_options).text for block in blocks])
        )

    text = extract_tokens(dev, varied=False).text.encode()
    raw_text_scores = evaluate(gold, parse_blocks(read_raw_blocks([text], dev[0].name, "text", model.tokenizer)))
    gold_token_scores = evaluate(gold, parse_blocks(treebank.blocks(gold)))
    scored_columns = [name for name in model.predictable_column_names if _has_values(dev, name)]
    steps = [Step("tokenizer", {"words": raw_text_scores["words_f1"], "sentences": raw_text_scores["sentences_f1"]})]
    if tag_scores := {name.upper(): gold_token_scores[name] for name in scored_columns if name != "lemma"}:
        steps.append(Step("tagger", tag_scores))
    if "lemma" in scored_columns:
        steps.append(Step("lemmatizer", {"lemmas": gold_token_scores["lemmas"]}))
    for name, scores in (("parser on predicted tags", gold_token_scores), ("parser on raw text", raw_text_scores)):
        steps.append(Step(name, {"UAS": scores["uas"], "LAS": scores["las"]}))
    return steps


def _has_values(blocks: list[Block], column: str) -> bool:
    return any(any(block.column(COLUMNS.index(column))) for block in blocks)
