"""The tag set. Each tag is a (UPOS, XPOS, FEATS) triple that occurred in training.

A tag's score is the sum of the scores of its atoms (sub-tags), so that rare tags share weights with frequent ones.
"""
import numpy as np

cimport cython
from libc.string cimport memset

from mst_fast._kernels.features.attributes cimport ATTRIBUTES, CASE, FINE, GENDER, NUMBER, WordColumns, hash_word
from mst_fast._kernels.features.hashing cimport combine, hash_text
from mst_fast._kernels.features.preprocessing_features cimport (
    ADPOSITION, NOMINAL, TAG_BUNDLE, TAG_CASE, TAG_FINE, TAG_FULL, TAG_GENDER, TAG_NUMBER, TAG_UPOS, VERB,
)
from mst_fast._kernels.linear.weights cimport MAX_CLASSES

MAX_TAGS = 1 << (32 - COUNT_BITS)
COUNT_LIMIT = 1 << COUNT_BITS
MAX_SMALL_XPOS_COUNT = 64  # the maximum number of distinct XPOS values for the fine tag to include XPOS
LANDMARK_BY_UPOS = {"ADP": ADPOSITION, "VERB": VERB, "AUX": VERB, "NOUN": NOMINAL, "PROPN": NOMINAL, "PRON": NOMINAL}


@cython.final
cdef class Tags:
    def __cinit__(self, tags, const uint32_t[::1] atoms):
        """Compile `tags`, each a string of three tab-separated fields.

        `atoms` has, for each tag in order, its atom count followed by its atom indices.
        """
        cdef char[::1] structs = np.zeros(len(tags) * sizeof(Tag) + 1, "b")
        cdef const int16_t[::1] atoms_int16 = np.asarray(atoms).astype(np.int16)
        self.memory = [structs, atoms_int16]
        self.tags = <Tag*>&structs[0]
        for name in tags:
            if name.count("\t") != TAG_COLUMN_COUNT - 1:
                raise ValueError(f"the tag {name!r} does not have {<int>TAG_COLUMN_COUNT} tab-separated fields")
        if not 0 < len(tags) <= MAX_TAGS or np.max(atoms) >= MAX_CLASSES:
            raise ValueError("the tag set is empty or too large")
        rows = [name.encode().split(b"\t") for name in tags]
        self.memory.append(rows)
        self.has_small_xpos = len({row[1] for row in rows}) <= MAX_SMALL_XPOS_COUNT
        cdef Py_ssize_t offset = 0
        cdef Tag* tag
        cdef int column, i
        cdef bytes text
        for row in rows:
            if (
                len(row) != TAG_COLUMN_COUNT
                or offset >= len(atoms_int16)
                or offset + atoms_int16[offset] >= len(atoms_int16)
            ):
                raise ValueError("a tag is malformed")
            tag = &self.tags[self.count]
            for column in range(<int>TAG_COLUMN_COUNT):
                text = row[column]
                tag.texts[column] = Text(text, len(text))
                tag.hashes[column] = hash_text(tag.texts[column])
            compute_tag_attributes(tag, self.has_small_xpos)
            tag.landmark = LANDMARK_BY_UPOS.get(row[0].decode(), -1)
            tag.atom_count = atoms_int16[offset]
            tag.atoms = &atoms_int16[offset] + 1
            for i in range(tag.atom_count):
                self.atom_count = max(self.atom_count, tag.atoms[i] + 1)
            offset += tag.atom_count + 1
            self.count += 1


cdef void compute_tag_attributes(Tag* tag, bint has_small_xpos) noexcept nogil:
    """Set `tag.attributes` from `tag.texts` and `tag.hashes`. With `has_small_xpos`, the fine tag includes XPOS."""
    cdef Text empty_text = Text(NULL, 0)
    cdef WordColumns spelling = WordColumns(empty_text, empty_text, tag.texts[0], tag.texts[1], tag.texts[2])
    cdef uint32_t[ATTRIBUTES] word
    memset(word, 0, sizeof(word))
    hash_word(&spelling, word)
    cdef uint32_t* attributes = tag.attributes
    attributes[<int>TAG_FULL] = combine(combine(tag.hashes[0], tag.hashes[1]), tag.hashes[2])
    attributes[<int>TAG_UPOS] = tag.hashes[0] if tag.texts[0].length else tag.hashes[1]
    attributes[<int>TAG_FINE] = combine(word[<int>FINE], tag.hashes[1] if has_small_xpos else 0)
    attributes[<int>TAG_CASE] = word[<int>CASE]
    attributes[<int>TAG_NUMBER] = word[<int>NUMBER]
    attributes[<int>TAG_GENDER] = word[<int>GENDER]
    attributes[<int>TAG_BUNDLE] = combine(combine(word[<int>CASE], word[<int>NUMBER]), word[<int>GENDER])
