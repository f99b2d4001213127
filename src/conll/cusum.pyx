"""CUSUM change detection for columns whose values differ from a model's training data."""
import numpy as np

cimport cython
from libc.stdint cimport uint32_t, uint8_t

from mst_fast._kernels.conll.scanner cimport FORM, UPOS, Block, get_field, is_placeholder
from mst_fast._kernels.conll.value_set cimport ValueSet, is_default_upos
from mst_fast._kernels.features.attributes cimport Py_UNICODE_ISALPHA, Py_UNICODE_ISDECIMAL, read_character
from mst_fast._kernels.features.hashing cimport Text, hash_text


# The status of a word's value with respect to a model's known values.
cpdef enum ValueStatus:
    EMPTY
    KNOWN
    UNSEEN
    UNSEEN_REPEATED  # unseen, and equal to the previous word's value
    IGNORED

cdef enum:
    STATUS_COUNT = 5
    MIN_UNSEEN_WITHOUT_KNOWN = 3  # this many unseen values trigger the detector if no known value has occurred


def classify_values(Block block not None, int column, bint dash_is_empty, ValueSet known_values=None):
    """Return the `ValueStatus` of each word's value in `column`, as uint8 of shape (word_count,).

    Without `known_values`, every non-empty value is KNOWN. A repetition of the default UPOS counts as unseen.
    """
    result = np.empty(block.word_count, np.uint8)
    cdef uint8_t[::1] out = result
    cdef bint checks_tags = known_values is not None
    cdef bint is_known
    cdef Text value
    cdef int word, sentence
    with nogil:
        for sentence in range(block.sentence_count):
            for word in range(block.starts[sentence], block.starts[sentence + 1]):
                value = get_field(block, word, column)
                if is_empty(value, column) or (dash_is_empty and is_placeholder(block, word, column, value)):
                    out[word] = EMPTY
                    continue
                is_known = not checks_tags or known_values.contains(value)
                out[word] = KNOWN if is_known else UNSEEN
                if is_known and not (checks_tags and column == UPOS and is_default_upos(value)):
                    continue
                if word > block.starts[sentence] and hash_text(value) == hash_text(get_field(block, word - 1, column)):
                    out[word] = UNSEEN_REPEATED
    return result


def find_punctuation(Block block not None):
    """Return a boolean mask of the words whose form has no letter or digit."""
    result = np.empty(block.word_count, np.uint8)
    cdef uint8_t[::1] out = result
    cdef int word
    with nogil:
        for word in range(block.word_count):
            out[word] = is_punctuation(get_field(block, word, FORM))
    return result.view(np.bool_)


cdef inline bint is_punctuation(Text form) noexcept nogil:
    cdef uint32_t character
    cdef int position = 0
    while position < form.length:
        character = read_character(form, &position)
        if Py_UNICODE_ISALPHA(character) or Py_UNICODE_ISDECIMAL(character):
            return False
    return not is_empty(form, FORM)


cdef inline bint is_empty(Text value, int column) noexcept nogil:
    return value.length == 0 or (column == FORM and value.length == 1 and value.start[0] == b"_")


@cython.final
cdef class CusumDetector:
    """Page's (1954) CUSUM test: a cumulative sum of per-word log-likelihood ratios over one input.

    The threshold is tested at the end of each sentence, so the result does not depend on block boundaries.
    """
    cdef double[STATUS_COUNT] weights  # the log-likelihood ratio of each status
    cdef double threshold
    cdef double max_credit  # the sum is at least -max_credit, so that a long valid file may have a short anomaly
    cdef bint needs_every_sentence  # one sentence that is all EMPTY triggers the detector
    cdef Py_ssize_t[STATUS_COUNT] status_counts  # of each status in the input so far
    cdef double cumulative_sum
    cdef double min_sum
    cdef readonly double peak  # the maximum of the sum at the end of a sentence
    cdef readonly object change_point  # (line, value, status) of the word since which the sum has been rising, or None

    def __cinit__(self, weights, double threshold, double max_credit, bint needs_every_sentence=False):
        self.weights = weights
        self.threshold = threshold
        self.max_credit = max_credit
        self.needs_every_sentence = needs_every_sentence

    cdef bint has_only_unseen_values(self):
        """Return whether unseen values have a positive weight, enough have occurred, and no known value has."""
        is_relevant = self.weights[<int>UNSEEN] > 0
        return (
            is_relevant
            and not self.status_counts[<int>KNOWN]
            and self.status_counts[<int>UNSEEN] >= MIN_UNSEEN_WITHOUT_KNOWN
        )

    def detect_change(self, Block block not None, int column, const uint8_t[::1] statuses):
        """Add the words of `block` to the sum, and return whether a change is detected.

        `statuses` has the `ValueStatus` of each word's value in `column`. Stop after the first sentence that triggers
        the detector, and update `peak` and `change_point`.
        """
        cdef int change_word = -1  # a word index in this block
        cdef bint has_change_point = self.change_point is not None
        cdef bint is_detected = False
        cdef bint is_all_empty
        cdef int sentence, word, first_empty
        for sentence in range(block.sentence_count):
            is_all_empty = True
            first_empty = -1
            for word in range(block.starts[sentence], block.starts[sentence + 1]):
                if statuses[word] == IGNORED:
                    continue
                is_all_empty &= statuses[word] == EMPTY
                first_empty = word if first_empty < 0 and is_all_empty else first_empty
                self.status_counts[statuses[word]] += 1
                self.cumulative_sum = max(self.cumulative_sum + self.weights[statuses[word]], -self.max_credit)
                if self.cumulative_sum <= self.min_sum:
                    self.min_sum = self.cumulative_sum
                    has_change_point = False
                elif not has_change_point:
                    has_change_point = True
                    change_word = word
            self.peak = max(self.peak, self.cumulative_sum)
            is_detected = self.cumulative_sum > self.threshold or (has_change_point and self.has_only_unseen_values())
            if is_all_empty and first_empty >= 0 and self.needs_every_sentence and not is_detected:
                is_detected = has_change_point = True
                change_word = first_empty
            if is_detected:
                break
        if not has_change_point:
            self.change_point = None
        elif change_word >= 0:
            self.change_point = block.get_line_number(change_word), block.value(
                change_word, column
            ), statuses[change_word]
        return is_detected
