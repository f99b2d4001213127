"""The parser's Python API."""

import io
import operator
import threading
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mst_fast import _thread_pool
from mst_fast._kernels.conll.scanner import Block
from mst_fast.parser.conll.blocks import BLOCK_BYTES, composed, read_chunks
from mst_fast.parser.io.paths import File, Path, is_file
from mst_fast.parser.io.progress import open_progress_bar
from mst_fast.parser.io.readers import ReadProgress
from mst_fast.parser.io.writers import is_output_appended_to_input, open_output
from mst_fast.parser.model.input_validation import ColumnValidator
from mst_fast.parser.model.kbest import MAX_TREES
from mst_fast.parser.model.model import Model
from mst_fast.parser.model.pipeline import ParsedBlock, ParseOptions, Pipeline
from mst_fast.parser.model.raw_text import RAW_INPUTS, read_raw_blocks
from mst_fast.parser.model.schema import load_model, write_model
from mst_fast.parser.model.unknown_values import UnknownValueReport
from mst_fast.parser.sentences import treebank
from mst_fast.parser.sentences.sentence import Sentence
from mst_fast.parser.sentences.treebank import Source
from mst_fast.parser.training.reports import Epoch, Step

INPUTS = ("conll", *RAW_INPUTS)
_RETRAIN_HINT = "for one that has, train anew without --parser-only or --features paper"
_MAX_COPIES_PER_JOB = 8  # output size limit, in copies of a full block


class _Job(NamedTuple):
    block: Block
    normalized: Block
    first_sentence_number: int  # 1-based, counting only sentences with words


class Parser:
    """A trained dependency parser, with its preprocessing components.

    It is immutable, so threads can share one, and it can be pickled.

    Wherever a method takes text, that is a path (`-` is stdin), an open stream or sentences in memory. A sentence in
    memory is a `Sentence`, or a list of words as `Sentence.from_words` takes them.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        self._thread_state = threading.local()

    def __reduce__(self) -> tuple[Any, ...]:
        return Parser, (self.model,)

    @classmethod
    def train(
        cls,
        train: Source | Iterable[Path],
        dev: Source | None = None,
        *,
        epochs: int = 10,
        seed: int = 0,
        order: int | None = None,
        features: str = "rich",
        decoder: str | None = None,
        learner: str = "single-best",
        k: int = 5,
        columns: Iterable[str] | str | None = None,
        pseudo_projective: bool = False,
        skip_invalid: bool = False,
        parser_only: bool = False,
        progress: bool = False,
        on_epoch: Callable[[Epoch], object] | None = None,
        on_step: Callable[[Step], object] | None = None,
    ) -> Parser:
        """Learn a tokenizer, a tagger, a lemmatizer and a parser from a treebank, as `mst-fast train` does.

        Parameters
        ----------
        train
            Annotated text, or a list of files. A word with no head or label is skipped, but the others are used.
        dev
            Annotated text on which the best epoch is chosen and confidences are calibrated. It needs tags only with
            `parser_only`.
        epochs
            The number of the parser's passes over the data.
        seed
            The same seed and data give the same model.
        order
            1 scores each arc alone. 2 also scores siblings and grandparents, and takes about twice as long. The default
            is 2, or 1 with the paper's features.
        features
            "rich", or "paper" for the features and the plain update of McDonald et al. (2005), which implies
            `parser_only`.
        decoder
            "tarjan", "chu-liu-edmonds", or "eisner" for projective trees. The default is "tarjan", or "eisner" with
            `pseudo_projective`.
        learner
            "single-best", "k-best" or "factored".
        k
            The number of trees for the k-best learner.
        columns
            Which of "form", "lemma", "upos", "xpos" and "feats" to use, in a list or with commas. By default, all.
        pseudo_projective
            Train on lifted trees, and undo the lifts after parsing. Every word needs a head and a label.
        skip_invalid
            Skip sentences whose heads form no tree, with a warning.
        parser_only
            Omit the tokenizer, the tagger and the lemmatizer, so that the model needs tagged input.
        progress
            Show a progress bar if stderr is a terminal.
        on_epoch
            Called with an `Epoch` after each of the parser's epochs.
        on_step
            Called with a `Step` for each pipeline component's scores on `dev`.

        Raises
        ------
        TreebankError
            For an error in the text, with the file and the line.
        """
        # Imported lazily to reduce start-up time.
        from mst_fast.parser.training.options import Options
        from mst_fast.parser.training.trainer import train_model

        columns = None if columns is None else _parse_column_names(columns)
        if order is None:
            order = 1 if features == "paper" else 2
        if decoder is None:
            decoder = "eisner" if pseudo_projective else "tarjan"
        options = Options(
            epochs, seed, order, features, decoder, learner, k, columns, pseudo_projective, skip_invalid, parser_only
        )
        return cls(train_model(train, dev, options, progress, on_epoch, on_step))

    @classmethod
    def load(cls, path: Path) -> Parser:
        """Read a model file, or raise `ModelError`."""
        return cls(load_model(path))

    def save(self, path: Path) -> None:
        """Write the model file. An existing file is replaced only when the new one is complete."""
        with open_output(path) as stream:
            write_model(self.model, stream)

    def parse(
        self,
        text: Source | Iterable[str],
        output: File | None = None,
        *,
        input: str = "conll",
        retag: Iterable[str] | str = (),
        keep_heads: bool = False,
        confidence: bool = False,
        k: int | None = None,
        workers: int = 1,
        progress: bool = False,
    ) -> list[Sentence]:
        """Assign every word a head and a label, as `mst-fast parse` does.

        Parameters
        ----------
        text
            A file or sentences. For raw text, a file or a list of its paragraphs or lines.
        output
            A path or an open stream, to which the result is written in constant memory.
        input
            "conll"; or for raw text "text", "lines" (a sentence a line) or "words" (the same, with spaces between
            its words).
        retag
            The columns to predict even where they are given, or "all". Those that a sentence lacks always are.
        keep_heads
            Keep the existing heads and labels, and predict the others consistently with them.
        confidence
            Add the probabilities of each head and label to MISC, as `Confidence` and `LabelConfidence`.
        k
            Output up to this many trees for each sentence, one after another, with the comments `rank` and `score`.
        workers
            The number of threads; -1 is every core.
        progress
            Show a progress bar if stderr is a terminal.

        Returns
        -------
        list of Sentence
            Empty if there is an `output`.

        Raises
        ------
        TreebankError
            For an error in the text, or if a model without a tagger cannot use its tags.

        Warns
        -----
        UserWarning
            Once, if the text has tags that the model does not know. They are kept, but the parse uses predicted ones.
        """
        if k is not None and not 1 <= operator.index(k) <= MAX_TREES:
            raise ValueError(f"k must be from 1 to {MAX_TREES:,}; got {k}")
        options = ParseOptions(self._resolve_retag_columns(retag), keep_heads, confidence, k)
        thread_count = _thread_pool.count(workers)
        self._validate_input_format(input)
        if output is not None and is_file(text) and is_output_appended_to_input(text, output):
            raise ValueError(
                f"{treebank.get_display_name(text)}: the input is also the output, so the parse would never end"
            )
        read_progress = ReadProgress()
        blocks = (
            self._read_conll_blocks(text, read_progress)
            if input == "conll"
            else self._read_raw_blocks(text, input, read_progress)
        )
        buffer = io.BytesIO()
        report = UnknownValueReport()
        with (
            open_output(buffer if output is None else output) as stream,
            open_progress_bar(progress, read_progress) as track_progress,
        ):

            def write_block(parsed: ParsedBlock) -> None:
                report.add_block(parsed.unknown_values)
                stream.write(parsed.text)
                stream.flush()

            jobs = _make_jobs(track_progress(blocks), k or 1)
            _thread_pool.run_in_order(
                partial(self._parse_block, options), jobs, thread_count, write_block, read_progress.may_block
            )
        report.emit_warning()
        return treebank.read_parser_output(buffer.getvalue())

    def parse_text(
        self, text: str, *, input: str = "text", confidence: bool = False, k: int | None = None, workers: int = 1
    ) -> list[Sentence]:
        """Segment, tag, lemmatize and parse a string. The options are those of `parse`."""
        if not isinstance(text, str):
            raise TypeError(
                f"parse_text takes a string, not {type(text).__name__}; for a file, use parse(input='text')"
            )
        return self.parse(io.StringIO(text, newline=""), input=input, confidence=confidence, k=k, workers=workers)

    def _resolve_retag_columns(self, retag: Iterable[str] | str) -> list[str]:
        names = _parse_column_names(retag)
        if names and not self.model.predictable_column_names:
            raise ValueError(f"this model has no tagger, so it cannot retag; {_RETRAIN_HINT}")
        if names == ("all",):
            return self.model.predictable_column_names
        for name in set(names) - set(self.model.predictable_column_names):
            raise ValueError(
                f"this model can retag {', '.join(self.model.predictable_column_names)} or all; got {name!r}"
            )
        return list(names)

    def _validate_input_format(self, input_format: str) -> None:
        """Raise ValueError if `input_format` is unknown or needs a pipeline component that the model lacks."""
        if input_format not in INPUTS:
            raise ValueError(f"input must be one of {', '.join(INPUTS)}; got {input_format!r}")
        needs_only_words = input_format == "words" and set(self.model.columns.used) == {"form"}
        if input_format != "conll" and not self.model.tokenizer and not needs_only_words:
            raise ValueError(
                f"this model has no tokenizer or tagger, so its input must be tagged CoNLL; {_RETRAIN_HINT}"
            )

    def _read_conll_blocks(self, text: Any, read_progress: ReadProgress) -> Iterator[tuple[Block, Block]]:
        """Yield each block with its NFC-normalized form, after validating its columns against the model."""
        guard = ColumnValidator(self.model.columns, is_parser_only=self.model.tokenizer is None)
        for block in treebank.blocks(text, read_progress):
            normalized = composed(block)
            guard.check(normalized)
            yield block, normalized

    def _read_raw_blocks(
        self, text: Any, input_format: str, read_progress: ReadProgress
    ) -> Iterator[tuple[Block, Block]]:
        """Tokenize raw text, and yield each block twice, as the original and the normalized form."""
        chunks = (
            read_chunks(text, read_progress)
            if is_file(text)
            else _encode_in_chunks(text, "\n\n" if input_format == "text" else "\n")
        )
        for block in read_raw_blocks(chunks, treebank.get_display_name(text), input_format, self.model.tokenizer):
            yield block, block

    def _parse_block(self, options: ParseOptions, job: _Job) -> ParsedBlock:
        # Removed from the cache while in use, so that kernels left inconsistent by an exception are never reused.
        pipeline = vars(self._thread_state).pop("pipeline", None) or Pipeline(self.model)
        parsed = pipeline.run(job.block, job.normalized, options, job.first_sentence_number)
        self._thread_state.pipeline = pipeline
        return parsed


def _make_jobs(blocks: Iterable[tuple[Block, Block]], copy_count: int) -> Iterator[_Job]:
    """Yield jobs, splitting blocks if each sentence is written many (`copy_count`) times, to bound memory use."""
    sentence_number = 1
    part_count = -(-copy_count // _MAX_COPIES_PER_JOB)
    for full_block, full_normalized in blocks:
        for block, normalized in zip(full_block.parts(part_count), full_normalized.parts(part_count)):
            yield _Job(block, normalized, sentence_number)
            sentence_number += int(np.count_nonzero(np.diff(block.sentence_starts)))


def _parse_column_names(names: Iterable[str] | str) -> tuple[str, ...]:
    """Return lowercase column names from an iterable or a comma-separated string."""
    return tuple(name.strip().lower() for name in (names.split(",") if isinstance(names, str) else names))


def _encode_in_chunks(texts: Iterable[str], separator: str) -> Iterator[bytes]:
    """Yield `texts`, each followed by `separator`, as UTF-8 chunks of about `BLOCK_BYTES`."""
    buffer = io.StringIO(newline=None)  # translates every line ending to a newline
    for text in texts:
        if not isinstance(text, str):
            raise TypeError(f"raw text must be a file or strings, not {type(text).__name__}")
        buffer.write(text.rstrip("\r\n") + separator)
        if buffer.tell() > BLOCK_BYTES:
            yield buffer.getvalue().encode(errors="surrogatepass")
            buffer = io.StringIO(newline=None)
    yield buffer.getvalue().encode(errors="surrogatepass")
