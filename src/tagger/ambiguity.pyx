"""The parser's `ambiguity` attribute: the frequency class of a word's tag in the lexicon, and its top competitor.

SAVED MODELS DEPEND ON THIS FILE: see src/features/README.md. The value is a function of the form and the tag alone, so
it does not depend on whether the tag was predicted or read from the input.
"""
from libc.stdint cimport uint32_t

from mst_fast._kernels.conll.predicted_columns cimport Overlay, current, make_column_mask
from mst_fast._kernels.conll.scanner cimport UPOS
from mst_fast._kernels.features.attributes cimport AMBIGUITY
from mst_fast._kernels.features.hashing cimport Text, combine, hash_text
from mst_fast._kernels.features.preprocessing_features cimport TAG_FINE
from mst_fast._kernels.features.surface cimport FOLDED
from mst_fast._kernels.linear.lexicon cimport Lexicon, Values, look_up_values
from mst_fast._kernels.tagger.tag_candidates cimport look_up_suffix, unpack_count, unpack_tag
from mst_fast._kernels.tagger.tag_set cimport TAG_COLUMN_COUNT, Tag, Tags, compute_tag_attributes


cdef enum:
    UNAMBIGUOUS_ODDS = 20  # a tag with at least these odds for a form has no competitor
    MIN_FREQUENT_COUNT = 5

# The relation between a form and its fine tag in the lexicon.
cdef enum Frequency:
    UNAMBIGUOUS
    UNAMBIGUOUS_RARE_FORM
    MAJORITY_TAG
    MINORITY_TAG
    UNSEEN_FORM


cdef inline uint32_t get_fine_tag(Tags tags, int index) noexcept nogil:
    return tags.tags[index].attributes[<int>TAG_FINE]


cdef uint32_t compute_seen_ambiguity(Tags tags, Values entries, uint32_t fine_tag) noexcept nogil:
    """Return the Frequency of `fine_tag` for a known form, hashed with its top competitor if the form is ambiguous.

    `entries` are the form's tags with their counts, in descending order of count.
    """
    cdef int matching_count = 0
    cdef int other_count = 0
    cdef uint32_t competitor = 0
    cdef int i
    for i in range(entries.count):
        if get_fine_tag(tags, unpack_tag(entries.items[i])) == fine_tag:
            matching_count += unpack_count(entries.items[i], -1)
            continue
        if not other_count:
            competitor = get_fine_tag(tags, unpack_tag(entries.items[i]))
        other_count += unpack_count(entries.items[i], -1)
    if matching_count // UNAMBIGUOUS_ODDS >= other_count:
        return UNAMBIGUOUS if matching_count >= MIN_FREQUENT_COUNT else UNAMBIGUOUS_RARE_FORM
    return combine(competitor, MAJORITY_TAG if matching_count > other_count else MINORITY_TAG)


cdef uint32_t compute_unseen_ambiguity(Tags tags, Values suffix_tags, uint32_t fine_tag) noexcept nogil:
    """Return UNSEEN_FORM, hashed with the first fine tag in `suffix_tags` other than `fine_tag`, if any.

    `suffix_tags` are the tags of rare words with the form's suffix, in descending order of count.
    """
    cdef int i
    for i in range(suffix_tags.count):
        if get_fine_tag(tags, suffix_tags.items[i]) != fine_tag:
            return combine(get_fine_tag(tags, suffix_tags.items[i]), UNSEEN_FORM)
    return UNSEEN_FORM


cdef uint32_t read_fine_tag(Tags tags, Overlay overlay, int word, int column_mask) noexcept nogil:
    """Return the fine tag of `word`, treating the columns outside `column_mask` as empty."""
    cdef Tag tag
    cdef int column
    for column in range(<int>TAG_COLUMN_COUNT):
        tag.texts[column] = current(overlay, word, UPOS + column)
        if not column_mask >> (UPOS + column) & 1:
            tag.texts[column] = Text(overlay.block.text, 0)
        tag.hashes[column] = hash_text(tag.texts[column])
    compute_tag_attributes(&tag, tags.has_small_xpos)
    return tag.attributes[<int>TAG_FINE]


def write_ambiguities(
    Overlay overlay not None, const uint32_t[:, ::1] surfaces, uint32_t[:, ::1] attributes,
    *, Tags tags not None, Lexicon words not None, Lexicon suffixes not None, tag_columns,
):
    """Set the `ambiguity` column of `attributes`. The keyword arguments are those of a validated tagger."""
    cdef int column_mask = make_column_mask(tag_columns)
    cdef uint32_t fine_tag
    cdef Values entries
    cdef int word
    with nogil:
        for word in range(overlay.block.word_count):
            fine_tag = read_fine_tag(tags, overlay, word, column_mask)
            entries = look_up_values(words, surfaces[word, <int>FOLDED])
            if entries.count:
                attributes[word, <int>AMBIGUITY] = compute_seen_ambiguity(tags, entries, fine_tag)
            else:
                entries = look_up_suffix(suffixes, &surfaces[word, 0])
                attributes[word, <int>AMBIGUITY] = compute_unseen_ambiguity(tags, entries, fine_tag)
