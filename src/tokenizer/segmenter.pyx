"""Segmentation of raw text into CoNLL-U sentences that have only forms.

Text is processed one window at a time: a paragraph or line, or else WINDOW_LENGTH characters from the end of the last
sentence. The windows depend only on the text, so the result does not depend on how the input was chunked.
"""
import numpy as np

cimport cython
from libc.stdint cimport uint32_t
from libc.string cimport memcpy, memset, strlen

from mst_fast._kernels.conll.byte_buffer cimport ByteBuffer, append_bytes
from mst_fast._kernels.core.limits cimport MAX_WORDS_PARSED
from mst_fast._kernels.edit_scripts.classifier cimport EditClassifier, EditSettings
from mst_fast._kernels.edit_scripts.scripts cimport SEPARATOR, CodePoints
from mst_fast._kernels.features.preprocessing_features cimport EDIT_ATTRIBUTES
from mst_fast._kernels.features.surface cimport MAX_LETTERS, SURFACE
from mst_fast._kernels.linear.features cimport get_word_attributes
from mst_fast._kernels.tokenizer.sentence_boundaries cimport SentenceBoundaryDetector, SentenceSettings
from mst_fast._kernels.tokenizer.text_buffer cimport (
    BLANK_LINE, LINE_BREAK, NOTHING, TextBuffer, TextSlice, copy_with_spaces,
)
from mst_fast._kernels.tokenizer.token_boundaries cimport TokenBoundaryDetector, TokenBoundarySettings


cdef enum:
    WINDOW_LENGTH = 1 << 16  # characters
    MAX_TOKEN_LENGTH = MAX_LETTERS // 2  # characters, so that it fits with a space after each
    LOOKAHEAD = 2 * MAX_TOKEN_LENGTH  # decisions this near the window's end lack right context, and are deferred

assert LOOKAHEAD + MAX_TOKEN_LENGTH < WINDOW_LENGTH, "every window must yield a token"
cdef uint32_t ALL_FOLDS = 0xFFFFFFFF


cdef inline int append_string(ByteBuffer output, const char* text) except -1 nogil:
    return append_bytes(output, text, strlen(text))


@cython.final
cdef class Segmenter:
    """A streaming segmenter for one text. Append input with `buffer.feed`, and read sentences with `take`."""
    cdef readonly TextBuffer buffer
    cdef TokenBoundaryDetector token_detector  # or None for pretokenized text
    cdef SentenceBoundaryDetector sentence_detector  # or None for pretokenized text
    cdef EditClassifier splitter  # of multiword tokens, or None
    cdef bint by_line  # a line is a sentence
    cdef ByteBuffer output
    cdef Py_ssize_t scanned_count  # the number of buffered characters known to have no window boundary between them
    cdef Py_ssize_t sentence_count  # written so far
    cdef TextSlice window
    cdef int[::1] token_starts  # offsets in `window`, then the end of the last token
    cdef int token_count

    def __cinit__(
        self,
        TokenBoundarySettings token_settings,
        SentenceSettings sentence_settings,
        EditSettings multiword_settings,
        *,
        bint by_line,
    ):
        """Create a segmenter. For pretokenized text, all the settings are None and `by_line` is true."""
        self.buffer = TextBuffer()
        self.by_line = by_line
        self.output = ByteBuffer()
        self.token_starts = np.empty(WINDOW_LENGTH + 1, "i")
        assert (token_settings is None) == (sentence_settings is None) and (
            token_settings is not None or (by_line and multiword_settings is None)
        )
        if token_settings is not None:
            self.token_detector = TokenBoundaryDetector(token_settings)
            self.sentence_detector = SentenceBoundaryDetector(sentence_settings)
            self.splitter = None if multiword_settings is None else EditClassifier(multiword_settings)

    def take(self, Py_ssize_t min_bytes, bint at_end):
        """Return the next complete sentences as UTF-8, or b"" if more input is needed.

        Stop once the output has `min_bytes` bytes. `at_end` means that no more input follows.
        """
        with nogil:
            while self.output.size < min_bytes and self.segment_window(at_end):
                pass
        return self.output.take_bytes()

    cdef int segment_window(self, bint at_end) except -1 nogil:
        """Segment the next window into `output`. Return False if no window is available yet."""
        cdef Py_ssize_t first = self.buffer.consumed_count
        cdef Py_ssize_t buffered_count = self.buffer.count - first
        cdef int boundary = LINE_BREAK if self.by_line else BLANK_LINE
        if not buffered_count:
            return False
        self.scanned_count = max(self.scanned_count, 1)
        cdef Py_ssize_t scan_limit = min(buffered_count, <Py_ssize_t>WINDOW_LENGTH + 1)
        while self.scanned_count < scan_limit and self.buffer.gaps[first + self.scanned_count] < boundary:
            self.scanned_count += 1
        cdef bint is_complete = self.scanned_count <= WINDOW_LENGTH
        if is_complete and self.scanned_count == buffered_count and not at_end and self.buffer.pending_gap < boundary:
            return False
        self.window = self.buffer.get_slice(first, first + min(self.scanned_count, <Py_ssize_t>WINDOW_LENGTH))
        self.scanned_count = 0
        self.find_tokens()
        self.buffer.consumed_count += self.token_starts[self.write_sentences(is_complete)]
        return True

    cdef int find_tokens(self) except -1 nogil:
        """Set `token_starts` and `token_count` for the window, and compute the tokens' attributes."""
        cdef bint has_model = self.token_detector is not None
        cdef bint is_boundary
        cdef int character
        if has_model:
            self.token_detector.load_text(self.window, ALL_FOLDS)
            self.token_detector.decode_boundaries(self.window.length, NULL)
        self.token_starts[0] = 0
        self.token_count = 0
        for character in range(1, self.window.length):
            is_boundary = (
                self.token_detector.is_boundary[character] if has_model else self.window.gaps[character] != NOTHING
            )
            if is_boundary or character - self.token_starts[self.token_count] == MAX_TOKEN_LENGTH:
                self.token_count += 1
                self.token_starts[self.token_count] = character
        self.token_count += 1
        self.token_starts[self.token_count] = self.window.length
        if has_model:
            self.sentence_detector.load_tokens(self.window, &self.token_starts[0], self.token_count, ALL_FOLDS)
        if self.splitter is not None:
            self.set_splitter_attributes()
        return 0

    cdef int set_splitter_attributes(self) except -1 nogil:
        """Copy the tokens' surface attributes to `splitter`, and zero its other attributes."""
        cdef uint32_t* attributes
        cdef int position
        self.splitter.features.start(self.token_count)
        for position in range(1, self.token_count + 1):
            attributes = get_word_attributes(self.splitter.features, position)
            memcpy(
                attributes, get_word_attributes(self.sentence_detector.features, position), SURFACE * sizeof(uint32_t)
            )
            memset(attributes + SURFACE, 0, (EDIT_ATTRIBUTES - SURFACE) * sizeof(uint32_t))
        return 0

    cdef int write_sentences(self, bint is_complete) except -1 nogil:
        """Write the window's sentences, and return the first token that is left for the next window.

        `is_complete` means that the window reaches the end of its paragraph or line.
        """
        cdef int committed_stop = self.token_count  # the tokens before this index have enough right context
        cdef int first = 0
        cdef int stop
        while not is_complete and self.token_starts[committed_stop] > WINDOW_LENGTH - LOOKAHEAD:
            committed_stop -= 1
        while first < committed_stop:
            if self.by_line:
                stop = min(first + MAX_WORDS_PARSED, self.token_count)
            else:
                stop = self.sentence_detector.find_sentence_end(first)
            if stop > committed_stop and first:
                break
            self.write_sentence(first, min(stop, committed_stop))
            first = min(stop, committed_stop)
        return first

    cdef int write_sentence(self, int first, int stop) except -1 nogil:
        """Write the tokens [first, stop) as one CoNLL-U sentence, with its comment lines."""
        cdef int word_count = 0
        cdef int token, character
        self.sentence_count += 1
        if self.window.gaps[self.token_starts[first]] == BLANK_LINE:
            append_string(self.output, "# newpar\n")
        append_string(self.output, "# sent_id = ")
        self.output.append_integer(self.sentence_count)
        append_string(self.output, "\n# text = ")
        for character in range(self.token_starts[first], self.token_starts[stop]):
            if character > self.token_starts[first] and self.window.gaps[character] != NOTHING:
                append_string(self.output, " ")
            self.output.append_code_points(&self.window.code_points[character], 1)
        append_string(self.output, "\n")
        for token in range(first, stop):
            word_count += self.write_token(token, word_count, MAX_WORDS_PARSED - word_count - (stop - token - 1))
        return append_string(self.output, "\n")

    cdef int write_token(self, int token, int word_count, int max_words) except -1 nogil:
        """Write `token`, which follows `word_count` words of its sentence, and return the number of words written.

        A multiword token is split only if it has at most `max_words` words.
        """
        cdef uint32_t[MAX_LETTERS] code_points
        cdef CodePoints form = CodePoints(
            &code_points[0],
            copy_with_spaces(self.window, self.token_starts[token], self.token_starts[token + 1], code_points),
        )
        cdef bint no_space_after = (
            token + 1 < self.token_count and self.window.gaps[self.token_starts[token + 1]] == NOTHING
        )
        cdef int split_count = 1
        cdef int start = 0
        cdef int i
        if self.splitter is not None:
            self.splitter.edit_word(token + 1, form, True)
            for i in range(self.splitter.result_length):
                split_count += self.splitter.result[i] == SEPARATOR
        self.output.append_integer(word_count + 1)
        if split_count == 1 or split_count > max_words:
            self.finish_line(form, no_space_after)
            return 1
        append_string(self.output, "-")
        self.output.append_integer(word_count + split_count)
        self.finish_line(form, no_space_after)
        for i in range(self.splitter.result_length + 1):
            if i == self.splitter.result_length or self.splitter.result[i] == SEPARATOR:
                word_count += 1
                self.output.append_integer(word_count)
                self.finish_line(CodePoints(&self.splitter.result[start], i - start), False)
                start = i + 1
        return split_count

    cdef int finish_line(self, CodePoints form, bint no_space_after) except -1 nogil:
        """Write the columns after ID: `form`, seven empty columns, and MISC."""
        append_string(self.output, "\t")
        self.output.append_code_points(form.start, form.length)
        append_string(self.output, "\t_\t_\t_\t_\t_\t_\t_\t")
        return append_string(self.output, <const char*>"SpaceAfter=No\n" if no_space_after else <const char*>"_\n")
