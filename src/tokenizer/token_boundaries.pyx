"""Token boundary detection.

Most gaps are determined by the classes of their two characters. For the rest, each character has a score for each of
the four combinations of a boundary or none on its two sides, and the Viterbi algorithm finds the best path.
"""
import numpy as np

from mst_fast._kernels.features.preprocessing_features import TOKEN_BOUNDARY_SCHEMA

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from mst_fast._kernels.core.workspace cimport reserve
from mst_fast._kernels.features.characters cimport (
    APOSTROPHE, CAPITAL, CLASSES, COMBINING, COMMA, DIGIT, FULL_STOP, PICTOGRAPH, SMALL,
)
from mst_fast._kernels.features.hashing cimport SEED, Part, combine
from mst_fast._kernels.features.preprocessing_features cimport (
    CHUNK_START, CHUNK_SYMBOLS, CLASS, COVERING_TOKEN_LENGTH, ENDING_TOKEN_LENGTH, LETTER, RUN, SPACE_BEFORE,
    STARTING_TOKEN_LENGTH,
)
from mst_fast._kernels.features.surface cimport folded
from mst_fast._kernels.linear.features cimport emit_slots, get_word_attributes, make_focused_part
from mst_fast._kernels.linear.lexicon cimport first_value
from mst_fast._kernels.linear.mira cimport Mira
from mst_fast._kernels.linear.feature_buffer cimport start as start_queue
from mst_fast._kernels.tokenizer.text_buffer cimport NOTHING, TextBuffer

GAP_CONTEXT_COUNT = 2 * CLASSES * CLASSES


cdef enum:
    MAX_LOOKUP_LENGTH = 16
    MAX_LENGTH_FEATURE = 5
    MAX_CHUNK_LENGTH = 200  # a longer chunk is text without spaces, not a URL or an email address
    ZERO_WIDTH_JOINER = 0x200D
    FIRST_REGIONAL_INDICATOR = 0x1F1E6

cdef float BOUNDARY_ERROR_COST = 0.5  # the bonus for a wrong decision in cost-augmented decoding


@cython.final
cdef class TokenBoundarySettings:
    def __cinit__(self, *, templates, Weights weights not None, habits, Lexicon tokens not None):
        if len(habits) != GAP_CONTEXT_COUNT or not all(NO_BOUNDARY <= rule <= USE_HEURISTIC for rule in habits):
            raise ValueError("the tokenizer's table is malformed")
        self.templates = Templates(*TOKEN_BOUNDARY_SCHEMA, templates)
        self.weights = weights
        self.rules = np.array(habits, np.uint8)
        self.tokens = tokens


cdef inline int get_gap_context(TextSlice text, int index) noexcept nogil:
    """Return the index in the rule table of the gap before character `index`.

    It encodes the character classes on both sides, and whether the gap has white space. Combining marks before the gap
    count as their base character.
    """
    cdef int previous = index - 1
    while previous > max(index - 4, 0) and text.classes[previous] == COMBINING:
        previous -= 1
    return 2 * (text.classes[previous] * CLASSES + text.classes[index]) + (text.gaps[index] != NOTHING)


cdef inline bint is_regional_indicator(uint32_t code_point) noexcept nogil:
    return FIRST_REGIONAL_INDICATOR <= code_point < FIRST_REGIONAL_INDICATOR + 26


cdef inline bint is_internal_punctuation(TextSlice text, int index) noexcept nogil:
    """Return whether character `index` is a point or comma in a number, or an apostrophe or hyphen in a word."""
    if not 0 < index < text.length - 1 or text.gaps[index] != NOTHING or text.gaps[index + 1] != NOTHING:
        return False
    cdef int character_class = text.classes[index]
    if character_class == FULL_STOP or character_class == COMMA:
        return text.classes[index - 1] == text.classes[index + 1] == DIGIT
    if character_class == APOSTROPHE or text.code_points[index] == c"-":
        return text.classes[index - 1] < DIGIT and text.classes[index + 1] < DIGIT
    return False


cdef inline int apply_heuristic(TextSlice text, int index) noexcept nogil:
    """Return JOINED or BROKEN for the gap before character `index`, by fixed rules for rare contexts."""
    cdef int previous_class = text.classes[index - 1]
    if text.gaps[index] != NOTHING:
        return BOUNDARY
    if (
        previous_class <= COMBINING
        and text.classes[index] <= DIGIT
        and get_gap_context(text, index) // 2 // CLASSES <= DIGIT
    ):
        return NO_BOUNDARY
    if text.code_points[index] == text.code_points[index - 1] and previous_class != PICTOGRAPH:
        return NO_BOUNDARY
    return NO_BOUNDARY if is_internal_punctuation(text, index) or is_internal_punctuation(text, index - 1) else BOUNDARY


cdef inline bint is_cased_or_digit(int character_class) noexcept nogil:
    return character_class == SMALL or character_class == CAPITAL or character_class == DIGIT


@cython.final
cdef class TokenBoundaryDetector(Workspace):
    """The per-thread workspace that predicts token boundaries and trains their weights."""
    def __cinit__(self, TokenBoundarySettings settings not None):
        self.settings = settings
        self.features = self.part(Features(settings.templates, is_incremental=True))

    cdef int allocate(self, Py_ssize_t size) except -1:
        self.rules, self.is_boundary = self.scratch((2, size + 1), np.uint8)
        self.backpointers = self.scratch((size, 2), np.uint8)
        return 0

    cdef int load_text(self, TextSlice text, uint32_t fold_mask) except -1 nogil:
        """Compute the attributes of each character and the rule of each gap in `text`.

        Only tokens seen in one of the training folds in `fold_mask` count as known.
        """
        cdef uint32_t* attributes
        cdef bint has_unpaired_indicator = False
        cdef int index, rule
        reserve(self, text.length)
        self.features.start(text.length)
        self.rules[0] = self.rules[text.length] = BOUNDARY
        for index in range(text.length):
            attributes = get_word_attributes(self.features, index + 1)
            attributes[<int>LETTER] = folded(text.code_points[index])
            attributes[<int>CLASS] = text.classes[index]
            attributes[<int>SPACE_BEFORE] = index == 0 or text.gaps[index] != NOTHING
            attributes[<int>STARTING_TOKEN_LENGTH] = attributes[<int>ENDING_TOKEN_LENGTH] = 0
            attributes[<int>COVERING_TOKEN_LENGTH] = 0
            if index:
                rule = self.settings.rules[get_gap_context(text, index)]
                rule = apply_heuristic(text, index) if rule == USE_HEURISTIC else rule
                if text.gaps[index] == NOTHING and (
                    text.classes[index] == COMBINING
                    or text.code_points[index - 1] == ZERO_WIDTH_JOINER
                    or (has_unpaired_indicator and is_regional_indicator(text.code_points[index]))
                ):
                    rule = NO_BOUNDARY  # inside a grapheme cluster
                self.rules[index] = rule
            has_unpaired_indicator = not has_unpaired_indicator and is_regional_indicator(text.code_points[index])
        self.set_run_attributes(text)
        self.set_lexicon_attributes(text, fold_mask)
        return 0

    cdef void set_run_attributes(self, TextSlice text) noexcept nogil:
        """Set CHUNK_START and CHUNK_SYMBOLS for each space-delimited chunk, and RUN for each alphanumeric run."""
        cdef uint32_t chunk_hash, symbol_mask, run_hash, code_point
        cdef int start = 0
        cdef int stop, index, run_start, run_index
        while start < text.length:
            chunk_hash = symbol_mask = 0
            stop = start
            while stop == start or (stop < text.length and text.gaps[stop] == NOTHING):
                code_point = text.code_points[stop]
                chunk_hash = combine(chunk_hash, folded(code_point)) if stop < start + 3 else chunk_hash
                symbol_mask |= 1 if code_point == c"@" else 2 if code_point == c"/" else 4 if code_point == c":" else 0
                stop += 1
            if stop - start > MAX_CHUNK_LENGTH or not is_cased_or_digit(text.classes[start]):
                chunk_hash = 0
            run_hash = 0
            run_start = start
            for index in range(start, stop):
                get_word_attributes(self.features, index + 1)[<int>CHUNK_START] = chunk_hash
                get_word_attributes(self.features, index + 1)[<int>CHUNK_SYMBOLS] = symbol_mask if chunk_hash else 0
                run_hash = combine(run_hash, get_word_attributes(self.features, index + 1)[<int>LETTER])
                if not is_cased_or_digit(text.classes[index]):
                    run_hash = text.classes[index]
                elif index + 1 < stop and is_cased_or_digit(text.classes[index + 1]):
                    continue
                for run_index in range(run_start, index + 1):
                    get_word_attributes(self.features, run_index + 1)[<int>RUN] = run_hash
                run_hash = 0
                run_start = index + 1
            start = stop

    cdef void set_lexicon_attributes(self, TextSlice text, uint32_t fold_mask) noexcept nogil:
        """Set STARTS, ENDS and COVERS from the substrings of `text` that are known tokens in `fold_mask`."""
        cdef uint32_t key, length
        cdef uint32_t* attributes
        cdef int first, last, inner
        for first in range(text.length):
            if self.rules[first] == NO_BOUNDARY:
                continue
            key = SEED
            for last in range(first, min(first + MAX_LOOKUP_LENGTH, text.length)):
                if last > first and text.gaps[last] != NOTHING:
                    key = combine(key, c" ")
                key = combine(key, get_word_attributes(self.features, last + 1)[<int>LETTER])
                if self.rules[last + 1] != NO_BOUNDARY and first_value(self.settings.tokens, key) & fold_mask:
                    length = min(last - first + 1, <int>MAX_LENGTH_FEATURE)
                    get_word_attributes(self.features, first + 1)[<int>STARTING_TOKEN_LENGTH] = length
                    attributes = get_word_attributes(self.features, last + 1)
                    attributes[<int>ENDING_TOKEN_LENGTH] = max(attributes[<int>ENDING_TOKEN_LENGTH], length)
                    for inner in range(first + 1, last):
                        attributes = get_word_attributes(self.features, inner + 1)
                        attributes[<int>COVERING_TOKEN_LENGTH] = max(attributes[<int>COVERING_TOKEN_LENGTH], length)
                if self.rules[last + 1] == BOUNDARY:
                    break

    cdef void emit_features(self, int index) noexcept nogil:
        """Fill the feature buffer with the features of character `index`."""
        cdef Part part = make_focused_part(0, -1)
        self.features.hash_word_sides(index + 1)
        start_queue(self.features.queue, self.settings.weights)
        emit_slots(self.features, &part, True)

    cdef void decode_boundaries(self, int length, const uint8_t* gold) noexcept nogil:
        """Set `is_boundary[:length + 1]` by the Viterbi algorithm, subject to `rules`.

        If `gold` is not NULL, decode with cost augmentation: each wrong decision adds BOUNDARY_ERROR_COST.
        """
        cdef double[2] best = [-INFINITY, 0]  # indexed by whether a boundary precedes the character
        cdef double[2] next_best
        cdef float[16] scores  # [2 * boundary before + boundary after]
        cdef int index, boundary_after, rule
        for index in range(length):
            rule = self.rules[index + 1]
            scores[0] = scores[1] = scores[2] = scores[3] = 0
            if rule == USE_CLASSIFIER or self.rules[index] == USE_CLASSIFIER:
                self.emit_features(index)
                self.settings.weights.sum_weights_by_class(
                    &self.features.queue.slots[0], self.features.queue.count, 4, scores
                )
            for boundary_after in range(2):
                self.backpointers[index, boundary_after] = (
                    best[1] + scores[2 + boundary_after] > best[0] + scores[boundary_after]
                )
                next_best[boundary_after] = max(best[0] + scores[boundary_after], best[1] + scores[2 + boundary_after])
                if rule != USE_CLASSIFIER and rule != boundary_after:
                    next_best[boundary_after] = -INFINITY
                elif gold and rule == USE_CLASSIFIER and gold[index + 1] != boundary_after:
                    next_best[boundary_after] += BOUNDARY_ERROR_COST
            best[0] = next_best[0]
            best[1] = next_best[1]
        self.is_boundary[length] = True
        for index in range(length - 1, -1, -1):
            self.is_boundary[index] = self.backpointers[index, self.is_boundary[index + 1]]

    def learn(
        self, Mira mira not None, TextBuffer text not None, const uint8_t[::1] gold, const int64_t[::1] bounds,
        const uint32_t[::1] folds, const int64_t[::1] segments,
    ):
        """Take one MIRA step for each segment index in `segments`.

        Segment i is the characters [bounds[i], bounds[i + 1]), and its known tokens are those of the fold mask
        `folds[i]`. `gold` is 1 for each character that starts a token.
        """
        cdef Py_ssize_t i, first
        with nogil:
            for i in range(segments.shape[0]):
                first = bounds[segments[i]]
                self.load_text(text.get_slice(first, bounds[segments[i] + 1]), folds[segments[i]])
                self.decode_boundaries(self.features.size - 1, &gold[first])
                update_weights(self, mira, &gold[first])


cdef int update_weights(TokenBoundaryDetector self, Mira mira, const uint8_t* gold) except -1 nogil:
    """Take one MIRA step from the decoded `is_boundary` towards `gold`, with Hamming loss."""
    cdef const uint32_t* slots = &self.features.queue.slots[0]
    cdef int gold_class = 1
    cdef int loss = 0
    cdef int index, predicted_class, rule
    for index in range(self.features.size - 1):
        rule = self.rules[index + 1]
        gold_class = 2 * (gold_class & 1) + (gold[index + 1] if rule == USE_CLASSIFIER else rule)
        predicted_class = 2 * self.is_boundary[index] + self.is_boundary[index + 1]
        loss += (gold_class ^ predicted_class) & 1
        if gold_class != predicted_class:
            self.emit_features(index)
            mira.add(slots, self.features.queue.count, gold_class, 1)
            mira.add(slots, self.features.queue.count, predicted_class, -1)
    mira.require(loss)
    mira.solve(1, 0)
    mira.finish_step()
    return 0


def compute_gap_contexts(TextBuffer text not None):
    """Return the index in the rule table of the gap before each character except the first."""
    cdef TextSlice full_text = text.get_slice(0, text.count)
    cdef int[::1] contexts = np.empty(full_text.length - 1, "i")
    cdef int index
    for index in range(1, full_text.length):
        contexts[index - 1] = get_gap_context(full_text, index)
    return np.asarray(contexts)
