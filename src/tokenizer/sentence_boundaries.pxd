cimport cython
from libc.stdint cimport uint32_t

from mst_fast._kernels.linear.features cimport Features
from mst_fast._kernels.linear.lexicon cimport Lexicon
from mst_fast._kernels.linear.templates cimport Templates
from mst_fast._kernels.linear.weights cimport Weights
from mst_fast._kernels.tokenizer.text_buffer cimport TextSlice


@cython.final
cdef class SentenceSettings:
    cdef Templates templates
    cdef Weights weights
    cdef Lexicon inner_forms  # non-initial token -> the bit mask of the training folds that contain it
    cdef Lexicon kinds  # frequent word, or suffix of rare words -> its KIND
    cdef float threshold  # the log-odds above which a sentence ends


@cython.final
cdef class SentenceBoundaryDetector:
    cdef SentenceSettings settings
    cdef Features features
    cdef TextSlice text
    cdef const int* starts  # of each token in the text, and the end of the last
    cdef int first_token  # of the current sentence
    cdef int bracket_depth  # the number of open brackets in the current sentence
    cdef int verb_count
    cdef int last_verb
    cdef bint is_in_quotation

    cdef int load_tokens(self, TextSlice text, const int* starts, int token_count, uint32_t fold_mask) except -1 nogil
    cdef void start_sentence(self, int token) noexcept nogil
    cdef void advance_and_emit(self, int token) noexcept nogil
    cdef int find_sentence_end(self, int first_token) noexcept nogil
