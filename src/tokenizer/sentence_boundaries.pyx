"""Greedy left-to-right sentence boundary detection, by logistic regression on the tokens around each position."""
import numpy as np

from mst_fast._kernels.features.preprocessing_features import SENTENCE_BOUNDARY_SCHEMA

cimport cython
from libc.math cimport INFINITY, expf, fabs
from libc.stdint cimport int64_t, uint64_t, uint8_t

from mst_fast._kernels.features.characters cimport CLOSING, OPENING
from mst_fast._kernels.features.hashing cimport Part
from mst_fast._kernels.features.preprocessing_features cimport (
    FIRST_TOKEN, HAS_OPEN_BRACKET, KNOWN_CASINGS, NEXT_VERB_DISTANCE, PREVIOUS_VERB_DISTANCE, SENTENCE_LENGTH_BIN,
    SPACE_AFTER, VERB_COUNT, WORD_CLASS,
)
from mst_fast._kernels.features.surface cimport FIRST_SUFFIX, FOLDED, MAX_LETTERS, SURFACE, WRITTEN, hash_surface
from mst_fast._kernels.linear.features cimport emit_slots, get_word_attributes, make_focused_part
from mst_fast._kernels.linear.lexicon cimport first_value
from mst_fast._kernels.linear.mira cimport Mira
from mst_fast._kernels.linear.feature_buffer cimport start as start_queue
from mst_fast._kernels.linear.softmax cimport apply_dropout
from mst_fast._kernels.linear.weights cimport total
from mst_fast._kernels.tokenizer.text_buffer cimport NOTHING, TextBuffer, copy_with_spaces


cdef enum:
    MAX_SENTENCE_LENGTH = 300  # tokens; a longer sentence is split at the best-scoring position in the second half
    MAX_VERB_DISTANCE = 8

WORD_CLASS_KEYS = "word", "suffix4", "suffix3", "suffix2"  # in the lookup order of `look_up_word_class`
cdef float MIN_ERROR = 0.002  # updates for smaller errors are skipped


@cython.final
cdef class SentenceSettings:
    def __cinit__(
        self, *, templates, Weights weights not None, Lexicon inner_forms not None, Lexicon kinds not None,
        float threshold,
    ):
        self.templates = Templates(*SENTENCE_BOUNDARY_SCHEMA, templates)
        self.weights = weights
        self.inner_forms = inner_forms
        self.kinds = kinds
        self.threshold = threshold


cdef inline void hash_token(TextSlice text, int start, int stop, uint32_t* attributes) noexcept nogil:
    """Write the surface attributes of the token at the characters [start, stop) to `attributes`."""
    cdef uint32_t[MAX_LETTERS] code_points
    hash_surface(
        code_points, copy_with_spaces(text, start, min(stop, start + MAX_LETTERS // 2), code_points), attributes
    )


cdef inline uint32_t look_up_word_class(Lexicon kinds, const uint32_t* attributes) noexcept nogil:
    """Return the KIND of the folded word, or else of its longest known suffix of 4 to 2 letters, or else 0."""
    cdef uint32_t word_class = first_value(kinds, attributes[<int>FOLDED])
    cdef int length
    for length in range(4, 1, -1):
        word_class = word_class or first_value(kinds, attributes[FIRST_SUFFIX + length - 1])
    return word_class


cdef inline int bin_length(int length) noexcept nogil:
    if length < 6:
        return length
    return 6 if length < 8 else 7 if length < 12 else 8 if length < 20 else 9 if length < 40 else 10


@cython.final
cdef class SentenceBoundaryDetector:
    """The per-thread workspace that predicts sentence boundaries and trains their weights."""
    def __cinit__(self, SentenceSettings settings not None):
        self.settings = settings
        self.features = Features(settings.templates, is_incremental=True)

    cdef int load_tokens(self, TextSlice text, const int* starts, int token_count, uint32_t fold_mask) except -1 nogil:
        """Compute the attributes that do not depend on sentence boundaries, for the tokens at the offsets `starts`.

        Only forms seen in one of the training folds in `fold_mask` count as known.
        """
        cdef uint32_t* attributes
        cdef int token
        self.text = text
        self.starts = starts
        self.features.start(token_count)
        for token in range(token_count):
            attributes = get_word_attributes(self.features, token + 1)
            hash_token(text, starts[token], starts[token + 1], attributes)
            attributes[<int>SPACE_AFTER] = token == token_count - 1 or text.gaps[starts[token + 1]] != NOTHING
            attributes[<int>KNOWN_CASINGS] = (
                (first_value(self.settings.inner_forms, attributes[<int>WRITTEN]) & fold_mask != 0)
                + 2 * (first_value(self.settings.inner_forms, attributes[<int>FOLDED]) & fold_mask != 0)
            )
            attributes[<int>WORD_CLASS] = look_up_word_class(self.settings.kinds, attributes)
        cdef int verb_distance = MAX_VERB_DISTANCE
        for token in range(token_count, 0, -1):
            attributes = get_word_attributes(self.features, token)
            attributes[<int>NEXT_VERB_DISTANCE] = bin_length(verb_distance)
            verb_distance = 1 if attributes[<int>WORD_CLASS] & 1 else min(verb_distance + 1, <int>MAX_VERB_DISTANCE)
        return 0

    cdef void start_sentence(self, int token) noexcept nogil:
        self.first_token = token
        self.bracket_depth = 0
        self.verb_count = 0
        self.last_verb = token
        self.is_in_quotation = False

    cdef void advance_and_emit(self, int token) noexcept nogil:
        """Add `token` to the current sentence, and fill the feature buffer for a boundary after it."""
        cdef uint32_t* attributes = get_word_attributes(self.features, token + 1)
        cdef int character = self.starts[token]
        if self.text.code_points[character] == c'"':
            self.is_in_quotation = not self.is_in_quotation
        elif self.text.classes[character] == OPENING:
            self.bracket_depth += 1
        elif self.text.classes[character] == CLOSING:
            self.bracket_depth = max(self.bracket_depth - 1, 0)
        if attributes[<int>WORD_CLASS] & 1:
            self.verb_count += 1
            self.last_verb = token
        attributes[<int>VERB_COUNT] = min(self.verb_count, 2)
        attributes[<int>PREVIOUS_VERB_DISTANCE] = bin_length(token - self.last_verb)
        attributes[<int>SENTENCE_LENGTH_BIN] = bin_length(token - self.first_token + 1)
        attributes[<int>HAS_OPEN_BRACKET] = min(self.bracket_depth, 2) + (3 if self.is_in_quotation else 0)
        attributes[<int>FIRST_TOKEN] = get_word_attributes(self.features, self.first_token + 1)[<int>FOLDED]
        cdef Part part = make_focused_part(0, 1 + attributes[<int>SPACE_AFTER])
        self.features.hash_word_sides(token + 1)
        start_queue(self.features.queue, self.settings.weights)
        emit_slots(self.features, &part, True)

    cdef int find_sentence_end(self, int first_token) noexcept nogil:
        """Return the index after the last token of the sentence that starts at `first_token`."""
        cdef int token_count = self.features.size - 1
        cdef int best_end = min(first_token + MAX_SENTENCE_LENGTH, token_count)
        cdef float best_score = -INFINITY
        cdef float score
        cdef int token
        self.start_sentence(first_token)
        for token in range(first_token, min(first_token + MAX_SENTENCE_LENGTH, token_count - 1)):
            self.advance_and_emit(token)
            score = total(&self.settings.weights.table, &self.features.queue.slots[0], self.features.queue.count)
            if score > self.settings.threshold:
                return token + 1
            if score > best_score and token >= first_token + MAX_SENTENCE_LENGTH // 2:
                best_score = score
                best_end = token + 1
        return best_end if token_count - first_token > MAX_SENTENCE_LENGTH else token_count

    def learn(
        self, Mira mira not None, TextBuffer text not None, const int[::1] starts, const uint8_t[::1] is_last,
        const int64_t[::1] bounds, const uint32_t[::1] folds, float learning_rate, double dropout, uint64_t seed,
        const int64_t[::1] segments,
    ):
        """Take one logistic regression step for each token but the last of each segment index in `segments`.

        Segment i is the tokens [bounds[i], bounds[i + 1]), and its known forms are those of the fold mask `folds[i]`.
        `starts` has the tokens' offsets in `text`, and `is_last` is 1 for each token that ends a sentence.
        """
        cdef TextSlice full_text = text.get_slice(0, text.count)
        cdef uint32_t* slots = &self.features.queue.slots[0]
        cdef Py_ssize_t index, first_token
        cdef int token, token_count, kept_count
        cdef float error
        with nogil:
            for index in range(segments.shape[0]):
                first_token = bounds[segments[index]]
                token_count = bounds[segments[index] + 1] - first_token
                self.load_tokens(full_text, &starts[first_token], token_count, folds[segments[index]])
                self.start_sentence(0)
                for token in range(token_count - 1):
                    self.advance_and_emit(token)
                    kept_count = apply_dropout(slots, self.features.queue.count, dropout, &seed) & -2
                    error = total(&self.settings.weights.table, slots, kept_count) / (1 - dropout)
                    error = is_last[first_token + token] - 1 / (1 + expf(-error))
                    if fabs(error) > MIN_ERROR:
                        mira.add(slots, kept_count, 0, error)
                    mira.apply_adagrad_step(learning_rate)
                    if is_last[first_token + token]:
                        self.start_sentence(token + 1)


def compute_token_surfaces(TextBuffer text not None, const int[::1] starts):
    """Return the surface attributes of the tokens at the offsets `starts`, with shape (len(starts) - 1, SURFACE)."""
    cdef uint32_t[:, ::1] surfaces = np.empty((starts.shape[0] - 1, SURFACE), np.uint32)
    cdef TextSlice full_text = text.get_slice(0, text.count)
    cdef Py_ssize_t token
    for token in range(surfaces.shape[0]):
        hash_token(full_text, starts[token], starts[token + 1], &surfaces[token, 0])
    return np.asarray(surfaces)
