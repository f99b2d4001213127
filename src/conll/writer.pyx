"""A writer that replaces the analysis in CoNLL text and copies everything else unchanged."""
import numpy as np

from mst_fast._errors import TreebankError

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.string cimport memchr, memcpy, strlen

from mst_fast._kernels.conll.misc cimport find_misc_value, get_item_value
from mst_fast._kernels.conll.predicted_columns cimport Overlay, get_prediction, is_predicted
from mst_fast._kernels.conll.scanner cimport ABSENT, COLUMN_COUNT, DEPREL, DEPS, HEAD, ID, LEMMA, MISC, Block, get_field
from mst_fast._kernels.core.limits cimport MAX_WORDS_PARSED
from mst_fast._kernels.features.attributes cimport next_item
from mst_fast._kernels.features.hashing cimport Text


cdef enum:
    EDITABLE_COLUMNS = COLUMN_COUNT - LEMMA  # the columns that may change
    HEAD_DIGITS = 4
    CONFIDENCE_BYTES = 40  # both keys and their values
    # per line, excluding its labels and predictions
    MAX_ADDED_BYTES = 2 * HEAD_DIGITS + CONFIDENCE_BYTES + 4 * EDITABLE_COLUMNS

assert MAX_WORDS_PARSED < 10 ** HEAD_DIGITS, "`put_number` and the size of the output count on it"
cdef const char* HEAD_KEY = b"Confidence"
cdef const char* LABEL_KEY = b"LabelConfidence"


cdef inline char* put_bytes(char* out, const void* text, Py_ssize_t length) noexcept nogil:
    """Copy `length` bytes to `out`. Return the end of the output, as every `put_*` function does."""
    memcpy(out, text, length)
    return out + length


cdef inline char* put_number(char* out, int value, int min_digits) noexcept nogil:
    """Write `value`, which is below 10,000, in decimal, zero-padded to `min_digits`."""
    cdef int digit_count = 4 if value >= 1000 else 3 if value >= 100 else 2 if value >= 10 else 1
    cdef int position
    digit_count = max(digit_count, min_digits)
    for position in range(digit_count - 1, -1, -1):
        out[position] = c"0" + value % 10
        value //= 10
    return out + digit_count


cdef inline bint is_confidence(Text item) noexcept nogil:
    return get_item_value(item, HEAD_KEY).start != NULL or get_item_value(item, LABEL_KEY).start != NULL


cdef inline bint has_confidence(Text misc) noexcept nogil:
    return find_misc_value(misc, HEAD_KEY).start != NULL or find_misc_value(misc, LABEL_KEY).start != NULL


cdef inline char* put_confidence(char* out, const char* key, int thousandths) noexcept nogil:
    """Write `key=d.ddd` for a probability in `thousandths`."""
    out = put_bytes(out, key, strlen(key))
    out = put_bytes(out, b"=", 1)
    out = put_number(out, thousandths // 1000, 1)
    out = put_bytes(out, b".", 1)
    return put_number(out, thousandths % 1000, 3)


cdef char* put_misc(char* out, Text misc, const int* thousandths) noexcept nogil:
    """Write `misc` without its old confidences, then the head and label confidences unless `thousandths` is NULL."""
    cdef const char* start = out
    cdef Text item = Text(NULL, 0)
    while not is_dash(misc) and next_item(misc, &item):
        if not is_confidence(item):
            out = put_bytes(out, item.start, item.length)
            out = put_bytes(out, b"|", 1)
    if not thousandths:
        return out - 1 if out > start + 1 else put_bytes(<char*>start, b"_", 1)
    out = put_confidence(out, HEAD_KEY, thousandths[0])
    out = put_bytes(out, b"|", 1)
    return put_confidence(out, LABEL_KEY, thousandths[1])


cdef inline bint is_integer(Text text) noexcept nogil:
    cdef int i
    for i in range(text.length):
        if not b"0" <= text.start[i] <= b"9":
            return False
    return text.length > 0


cdef inline bint is_dash(Text text) noexcept nogil:
    return text.length == 1 and text.start[0] == b"-"


cdef bint is_conll_x(Block block, int sentence, set labels) except -1:
    """Return whether the last two columns of `sentence` look like PHEAD and PDEPREL: an integer and a label."""
    cdef int word_count = block.starts[sentence + 1] - block.starts[sentence]
    cdef int label_like_count = 0
    cdef int word
    cdef Text last_field
    for word in range(block.starts[sentence], block.starts[sentence + 1]):
        last_field = get_field(block, word, MISC)
        if is_integer(get_field(block, word, DEPS)):
            return True
        if last_field.length and not is_dash(last_field) and not memchr(last_field.start, b"=", last_field.length):
            if ":" in block.value(word, DEPS):
                return False
            label_like_count += 1
            text = block.value(word, MISC)
            if text.isupper() or text in labels or text == block.value(word, DEPREL):
                return True
    return label_like_count == word_count > 1


@cython.final
cdef class Rewriter:
    """The state of one pass that copies a block to `out`, replacing the edited columns."""
    cdef Block block
    cdef Overlay overlay  # the block's predictions
    cdef const int[::1] heads
    cdef const int[::1] labels
    cdef const int[:, ::1] confidences  # [word, head or label], in thousandths; or None
    cdef bint with_confidence
    cdef bytes label_bytes  # all the labels, concatenated
    cdef const char* label_text
    cdef int[::1] label_offsets  # label i is label_text[label_offsets[i]:label_offsets[i + 1]]
    cdef int[COLUMN_COUNT] column_positions  # in the output
    cdef int[EDITABLE_COLUMNS] edited_columns  # in output order
    cdef int edit_count
    cdef int min_column_count  # shorter lines are padded to this; 0 disables padding
    cdef char* out
    cdef int input_offset  # the input before this offset has been consumed

    cdef void rewrite_sentence(self, int sentence, bint is_new) noexcept nogil:
        """Write `sentence` and a blank line. If `is_new`, also update DEPS and remove old confidences."""
        cdef int word
        self.input_offset = self.block.sentence_extents[sentence, 0]
        for word in range(self.block.starts[sentence], self.block.starts[sentence + 1]):
            self.pad_lines_before(self.block.field_offsets[word, 0])
            self.rewrite_word(word, is_new)
        self.pad_lines_before(self.block.sentence_extents[sentence, 1])
        self.copy_up_to(self.block.sentence_extents[sentence, 1])
        self.out = put_bytes(self.out, b"\n", 1)

    cdef inline void copy_up_to(self, int end) noexcept nogil:
        """Copy the input from `input_offset` to `end` unchanged."""
        self.out = put_bytes(self.out, self.block.text + self.input_offset, end - self.input_offset)
        self.input_offset = end

    cdef inline void pad_lines_before(self, int stop) noexcept nogil:
        """Copy the lines before the offset `stop`, padding ranges and empty nodes to `min_column_count` columns."""
        cdef const unsigned char* text = self.block.text
        cdef int start, end, column_count
        cdef bint may_be_token  # though it starts with #
        while self.min_column_count and self.input_offset < stop:
            start = end = self.input_offset
            column_count = 1
            while text[end] != b"\n":
                column_count += text[end] == b"\t"
                end += 1
            self.copy_up_to(end)
            may_be_token = (
                self.block.column_positions[<int>ID]
                and column_count == self.block.column_count
                and text[start + 1] != b" "
            )
            if text[start] != b"#" or may_be_token:
                self.add_empty_columns(self.min_column_count - column_count)
            self.copy_up_to(end + 1)

    cdef inline void add_empty_columns(self, int count) noexcept nogil:
        cdef int _
        for _ in range(count):
            self.out = put_bytes(self.out, b"\t_", 2)

    cdef inline void rewrite_word(self, int word, bint is_new) noexcept nogil:
        """Write the line of `word` through its last edited column, adding any columns that it lacks."""
        cdef const int* field_offsets = &self.block.field_offsets[word, 0]
        cdef int next_line = field_offsets[self.block.column_count]
        cdef int column_count = self.block.column_count
        cdef int edit_index, column, position
        while field_offsets[column_count - 1] == next_line:
            column_count -= 1
        for edit_index in range(self.edit_count):
            column = self.edited_columns[edit_index]
            position = self.column_positions[column]
            if position == ABSENT or not self.is_rewritten(word, column, is_new):
                continue
            if position < column_count:
                self.copy_up_to(field_offsets[position])
                self.input_offset = field_offsets[position + 1] - 1
            else:
                self.copy_up_to(next_line - 1)
                self.add_empty_columns(position - column_count)
                self.out = put_bytes(self.out, b"\t", 1)
                column_count = position + 1
            self.put_value(word, column)
        if self.min_column_count:
            self.copy_up_to(next_line - 1)
            self.add_empty_columns(self.min_column_count - column_count)
            self.copy_up_to(next_line)

    cdef inline bint is_rewritten(self, int word, int column, bint is_new) noexcept nogil:
        """Return whether the output replaces the input value of `word` in `column`."""
        cdef Text deps
        if column < HEAD:
            return is_predicted(self.overlay, word, column)
        if column == DEPS:
            deps = get_field(self.block, word, DEPS)
            if deps.length == 0 or is_dash(deps):
                return False
            return is_new and not is_integer(deps)  # an integer is CoNLL-X's PHEAD
        if column == MISC:
            return self.with_confidence or (is_new and has_confidence(get_field(self.block, word, MISC)))
        return True

    cdef inline void put_value(self, int word, int column) noexcept nogil:
        """Write the new value of `word` in `column`."""
        cdef int label = self.labels[word]
        cdef Text text
        if column < HEAD:
            text = get_prediction(self.overlay, word, column)[0]
            self.out = put_bytes(self.out, text.start, text.length) if text.length else put_bytes(self.out, b"_", 1)
            return
        if column == MISC:
            self.out = put_misc(
                self.out,
                get_field(self.block, word, MISC),
                &self.confidences[word, 0] if self.with_confidence else NULL,
            )
            return
        if column != DEPREL:
            self.out = put_number(self.out, self.heads[word], 1)
        if column == DEPS:
            self.out = put_bytes(self.out, b":", 1)
        if column != HEAD:
            self.out = put_bytes(
                self.out,
                self.label_text + self.label_offsets[label],
                self.label_offsets[label + 1] - self.label_offsets[label],
            )


cdef int require_misc(Block block, set labels) except -1:
    """Raise TreebankError if the block does not declare its columns and a sentence looks like CoNLL-X."""
    cdef int sentence
    for sentence in range(0 if block.is_declared else block.sentence_count):
        if is_conll_x(block, sentence, labels):
            raise TreebankError(
                block.name,
                block.get_line_number(block.starts[sentence]),
                "the last column looks like CoNLL-X's PDEPREL, not MISC, so confidences cannot go there; to have MISC "
                "added, start the file with "
                "`# global.columns = ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL PHEAD PDEPREL`",
            )
    return 0


def rewritten(
    Block block not None, layout, Overlay overlay not None, trees, list label_names,
    *, const unsigned char[::1] is_new, confidences,
):
    """Return the text of `block` in `layout`, which may append columns, with predictions, heads and labels.

    `trees` has shape (2, word_count): the heads, and indices into `label_names`. Where `is_new[sentence]` is true, DEPS
    is updated to match and old confidences are removed. `confidences` is None, or has shape (word_count, 2): the head
    and label confidences in thousandths.
    """
    cdef Rewriter rewriter = Rewriter()
    heads, labels = trees
    rewriter.block = block
    rewriter.overlay = overlay
    rewriter.heads = heads
    rewriter.labels = labels
    rewriter.confidences = confidences
    rewriter.with_confidence = confidences is not None
    if rewriter.with_confidence:
        require_misc(block, set(label_names))
    encoded = [name.encode() for name in label_names]
    lengths = np.array([0, *map(len, encoded)], "i")
    rewriter.label_bytes = b"".join(encoded)
    rewriter.label_text = rewriter.label_bytes
    rewriter.label_offsets = lengths.cumsum(dtype="i")
    rewriter.column_positions = layout.places
    edited_columns = sorted(
        range(LEMMA if overlay.output_mask_union else HEAD, COLUMN_COUNT), key=layout.places.__getitem__
    )
    rewriter.edit_count = len(edited_columns)
    for position, column in enumerate(edited_columns):
        rewriter.edited_columns[position] = column
    if rewriter.with_confidence or len(layout.names) > block.column_count:
        rewriter.min_column_count = len(layout.names)

    cdef Py_ssize_t max_added_bytes = (
        MAX_ADDED_BYTES * block.line_index + 2 * lengths[1:][labels].sum() + overlay.predicted_bytes
    )
    cdef char[::1] output = np.empty(len(block.data) + max_added_bytes, "b")
    cdef int sentence
    rewriter.out = &output[0]
    with nogil:
        for sentence in range(block.sentence_count):
            rewriter.rewrite_sentence(sentence, is_new[sentence])
    return PyBytes_FromStringAndSize(&output[0], rewriter.out - &output[0])
