"""A scanner that finds the sentences, words and columns in CoNLL text."""
import numpy as np

from mst_fast._errors import TreebankError

cimport cython
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.string cimport memchr

from mst_fast._kernels.core.limits cimport MAX_WORDS_PARSED


cdef enum ScanError:
    NO_ERROR, BAD_COLUMN_COUNT, MIXED_COLUMN_COUNTS, BAD_ID, UNCLOSED_RANGE, SENTENCE_TOO_LONG

cdef enum:
    SHORT_COLUMN_COUNT = 8  # of CoNLL-X without its last two columns
    MISSING_HEAD = -1
    NON_NUMERIC_HEAD = -2

MAX_COLUMNS = MAX_COLUMN_COUNT


cdef inline int parse_integer(const unsigned char** cursor) noexcept nogil:
    """Parse up to nine decimal digits and advance `cursor` past them. Return -1 if there is no digit."""
    cdef int value = 0
    cdef int digit_count = 0
    while b"0" <= cursor[0][0] <= b"9" and digit_count < 9:
        value = 10 * value + cursor[0][0] - c"0"
        cursor[0] += 1
        digit_count += 1
    return value if digit_count else -1


cdef inline bint is_blank(const unsigned char* start, const unsigned char* end) noexcept nogil:
    while start < end and (start[0] == b" " or start[0] == b"\t"):
        start += 1
    return start == end


def has_trailing_tab(bytes data not None):
    """Return whether any line ends in a tab. Python's substring search is slow on text with this many tabs."""
    cdef const unsigned char* text = data
    cdef unsigned char has_match = 0
    cdef Py_ssize_t i
    for i in range(len(data) - 1):
        has_match |= (text[i] == b"\t") & (text[i + 1] == b"\n")
    return has_match != 0


@cython.final
cdef class Block:
    """Complete sentences as UTF-8, with a newline after each line and a single column layout."""

    def __cinit__(self, bytes data not None, str name, Py_ssize_t first_line, layout):
        if data and not data.endswith(b"\n"):
            data += b"\n"
        self.data = data
        self.text = data
        self.name = name
        self.first_line = first_line
        self.layout = layout
        self.column_positions = layout.places
        self.column_count = len(layout.names)
        self.is_declared = layout.is_declared
        assert self.column_count <= MAX_COLUMN_COUNT and max(layout.places) < self.column_count
        cdef Py_ssize_t max_sentences = len(data) // 2 + 2
        cdef Py_ssize_t max_words = (
            len(data) // (self.column_count if self.is_declared else <int>SHORT_COLUMN_COUNT) + 2
        )
        self.field_offsets = np.empty((max_words, self.column_count + 1), "i")
        self.word_lines = np.empty(max_words, "i")
        self.range_lines = np.empty((max_words, 4), "i")
        self.starts = np.empty(max_sentences, "i")
        self.sentence_extents = np.empty((max_sentences, 3), "i")
        cdef int byte_count = len(data)
        cdef int error
        with nogil:
            error = self.scan(byte_count)
        if error != NO_ERROR:
            raise TreebankError(name, first_line + self.line_index, self.format_error(error))
        self.field_offsets = np.array(self.field_offsets[:self.word_count])
        self.word_lines = np.array(self.word_lines[:self.word_count])
        self.range_lines = np.array(self.range_lines[:self.range_count])
        self.starts = np.array(self.starts[:self.sentence_count + 1])
        self.sentence_extents = np.array(self.sentence_extents[:self.sentence_count])

    cdef int scan(self, int byte_count) noexcept nogil:
        """Index the sentences and words in `byte_count` bytes, and return a ScanError, whose line is `line_index`."""
        cdef const unsigned char* text = self.text
        cdef SentenceState sentence = SentenceState(False, 0, 0, 0, 0)
        cdef int start = 0
        cdef int end, error
        self.starts[0] = 0
        while start <= byte_count:
            end = (
                <const unsigned char*>memchr(text + start, b"\n", byte_count - start) - text
                if start < byte_count
                else byte_count
            )
            if is_blank(text + start, text + end):
                if sentence.range_end > sentence.word_count:
                    self.line_index = sentence.range_line
                    return UNCLOSED_RANGE
                if sentence.is_open:
                    self.sentence_extents[self.sentence_count, 1] = start
                    self.sentence_count += 1
                    self.starts[self.sentence_count] = self.word_count
                sentence = SentenceState(False, 0, 0, 0, 0)
            else:
                if not sentence.is_open:
                    sentence.is_open = True
                    self.sentence_extents[self.sentence_count, 0] = start
                    self.sentence_extents[self.sentence_count, 2] = self.line_index
                error = self.scan_line(start, end, &sentence)
                if error != NO_ERROR:
                    return error
            start = end + 1
            self.line_index += 1
        return NO_ERROR

    cdef inline int scan_line(self, int start, int end, SentenceState* sentence) noexcept nogil:
        """Index the non-blank line at the byte offsets [start, end), and return a ScanError."""
        cdef const unsigned char* text = self.text
        cdef bint starts_with_hash = text[start] == b"#"
        if starts_with_hash and self.column_positions[<int>ID] == 0:
            return NO_ERROR
        cdef int[2 * MAX_COLUMN_COUNT] field_starts
        cdef int field_count = 1
        cdef int offset, range_end
        for offset in range(start, end):  # branchless, since tab positions are unpredictable
            field_starts[field_count & (2 * MAX_COLUMN_COUNT - 1)] = offset + 1
            field_count += text[offset] == b"\t"
        if starts_with_hash and (field_count != self.column_count or text[start + 1] == b" "):
            return NO_ERROR  # otherwise it is a word that starts with #, in a file whose first column is not ID
        if field_count != self.column_count and (self.is_declared or field_count != SHORT_COLUMN_COUNT):
            return BAD_COLUMN_COUNT
        field_starts[0] = start
        field_starts[field_count] = end + 1

        cdef int column_position = self.column_positions[<int>ID]
        cdef const unsigned char* cursor = text + (end if column_position == ABSENT else field_starts[column_position])
        cdef const unsigned char* id_end = (
            text + (end if column_position == ABSENT else field_starts[column_position + 1] - 1)
        )
        cdef int word_id = sentence.word_count + 1 if column_position == ABSENT else parse_integer(&cursor)
        if cursor[0] == b"-" and word_id == sentence.word_count + 1:
            cursor += 1
            range_end = parse_integer(&cursor)
            if range_end > sentence.range_end:
                sentence.range_end = range_end
                sentence.range_line = self.line_index
            self.range_lines[self.range_count, 0] = self.word_count
            self.range_lines[self.range_count, 1] = range_end - sentence.word_count
            self.range_lines[self.range_count, 2] = start
            self.range_lines[self.range_count, 3] = end
            self.range_count += 1
            return NO_ERROR if range_end >= word_id and cursor == id_end else BAD_ID
        if cursor[0] == b"." and word_id == sentence.word_count:
            cursor += 1
            return NO_ERROR if parse_integer(&cursor) >= 0 and cursor == id_end else BAD_ID
        if cursor != id_end or word_id != sentence.word_count + 1:
            return BAD_ID
        if sentence.word_count and field_count != sentence.column_count:
            return MIXED_COLUMN_COUNTS
        if word_id > MAX_WORDS_PARSED:
            self.line_index = self.sentence_extents[self.sentence_count, 2]
            return SENTENCE_TOO_LONG
        for column_position in range(self.column_count + 1):
            self.field_offsets[self.word_count, column_position] = field_starts[min(column_position, field_count)]
        self.word_lines[self.word_count] = self.line_index
        self.word_count += 1
        sentence.column_count = field_count
        sentence.word_count += 1
        return NO_ERROR

    def format_error(self, int error):
        """Return the message for the ScanError `error` at `line_index`."""
        line = self.data.split(b"\n", self.line_index + 1)[self.line_index].decode()
        fields = line.split("\t")
        if error == SENTENCE_TOO_LONG:
            return f"this sentence has more than {<int>MAX_WORDS_PARSED:,} words, which is the limit"
        if error == UNCLOSED_RANGE:
            return f"the range {fields[self.column_positions[<int>ID]]} runs past the end of its sentence"
        if error == BAD_ID:
            id_text = fields[self.column_positions[<int>ID]]
            previous_id = self.word_count - self.starts[self.sentence_count]
            hint = "; is a blank line missing before it?" if id_text == "1" else ""
            return f"bad id {id_text[:20]!r} where {previous_id + 1} should come{hint}"
        if error == MIXED_COLUMN_COUNTS:
            return f"{len(fields)} columns, unlike the words before it in this sentence"
        if "\0" in line:
            return "not UTF-8 text (it holds NUL bytes); save the file as UTF-8"
        if (
            len(fields) < self.column_count
            and line[0].isdigit()
            and len(line.split()) in (SHORT_COLUMN_COUNT, self.column_count)
        ):
            return "columns must be separated by tabs, not spaces"
        if self.is_declared:
            return f"{len(fields)} columns, where `# global.columns` names {self.column_count}"
        if len(fields) == 1:
            return "no tabs: this looks like raw text, not CoNLL; `parse` takes it with --input text, lines or words"
        return (
            f"{len(fields)} columns, where CoNLL has 10 (or 8); "
            "a first line such as `# global.columns = ID FORM UPOS HEAD DEPREL` can name other columns"
        )

    @property
    def sentence_starts(self):
        return np.asarray(self.starts)

    @property
    def line_count(self):
        return self.line_index - 1

    def may_need_nfc(self):
        """Return whether NFC may change the text: whether it has a code point from U+0300, except U+2002 to U+203F."""
        cdef const unsigned char* text = self.text
        cdef unsigned char has_match = 0
        cdef Py_ssize_t i
        for i in range(len(self.data) - 1):  # bytes objects end in a NUL, so text[i + 2] is in bounds
            has_match |= (text[i] >= 0xCC) & ((text[i] != 0xE2) | (text[i + 1] != 0x80) | (text[i + 2] < 0x82))
        return has_match != 0

    def get_line_number(self, int word):
        """Return the line number of `word` in the file."""
        return self.first_line + self.word_lines[word]

    def get_line_numbers(self):
        """Return the line number of every word in the file."""
        return self.first_line + np.asarray(self.word_lines).astype(np.int64)

    def sentences(self):
        """Return (first line number, text) for each sentence."""
        return [
            (self.first_line + line, self.data[start:end].decode())
            for start, end, line in np.asarray(self.sentence_extents).tolist()
        ]

    def ranges(self):
        """Return (first word index, word count, form, MISC) for each multiword token."""
        tokens = []
        for first_word, word_count, start, end in np.asarray(self.range_lines).tolist():
            fields = [*self.data[start:end].decode().split("\t"), *[""] * self.column_count]
            form = fields[self.column_positions[<int>FORM]] if self.column_positions[<int>FORM] != ABSENT else ""
            misc = fields[self.column_positions[<int>MISC]] if self.column_positions[<int>MISC] != ABSENT else ""
            tokens.append((first_word, word_count, form.strip(" "), misc))
        return tokens

    def without(self, sentences):
        """Return a copy with `sentences` replaced by blank lines, so that the others keep their line numbers."""
        data = bytearray(self.data)
        for start, end, _ in np.asarray(self.sentence_extents)[sorted(sentences, reverse=True)].tolist():
            data[start:end] = b"\n" * data.count(b"\n", start, end)
        return Block(bytes(data), self.name, self.first_line, self.layout)

    def parts(self, int count):
        """Split the block into at most `count` blocks with nearly equal sentence counts."""
        if count == 1 or self.sentence_count < 2:
            return [self]
        return [
            Block(
                self.data[extents[0, 0]:extents[len(extents) - 1, 1]],
                self.name,
                self.first_line + extents[0, 2],
                self.layout,
            )
            for extents in np.array_split(self.sentence_extents[:self.sentence_count], min(count, self.sentence_count))
        ]

    def value(self, int word, int column):
        """Return the value of `word` in `column`, or "" if there is none."""
        cdef Text value = get_field(self, word, column)
        return PyUnicode_DecodeUTF8(<const char*>value.start, value.length, NULL)

    def column(self, int column):
        """Return the value of every word in `column`, or "" where there is none."""
        cdef int word
        cdef Text value
        values = []
        for word in range(self.word_count):
            value = get_field(self, word, column)
            values.append(PyUnicode_DecodeUTF8(<const char*>value.start, value.length, NULL))
        return values

    def codes(self, int column, dict vocabulary):
        """Return the index in `vocabulary` of every word's value in `column`, adding new values to `vocabulary`."""
        return np.array([vocabulary.setdefault(value, len(vocabulary)) for value in self.column(column)], "i")

    def heads(self):
        """Return every word's head: -1 if it is missing, and -2 if it is not a number."""
        cdef int[::1] heads = np.empty(self.word_count, "i")
        cdef const unsigned char* cursor
        cdef Text value
        cdef int word
        for word in range(self.word_count):
            value = get_field(self, word, HEAD)
            cursor = value.start
            heads[word] = parse_integer(&cursor) if value.length else MISSING_HEAD
            if cursor != value.start + value.length:
                heads[word] = NON_NUMERIC_HEAD
        return np.asarray(heads)
