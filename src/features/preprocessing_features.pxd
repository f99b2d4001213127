# SAVED MODELS DEPEND ON THIS FILE: see README.md here. Its .pyx names these attributes, in the same order.
from mst_fast._kernels.features.surface cimport SURFACE


# The attributes of a character, for token boundaries.
cdef enum:
    LETTER  # folded
    CLASS
    SPACE_BEFORE  # white space comes before it
    STARTING_TOKEN_LENGTH  # the length of the longest known token that starts with it
    ENDING_TOKEN_LENGTH  # that ends with it
    COVERING_TOKEN_LENGTH  # that has it inside
    RUN  # the run of cased letters and digits that it is in
    CHUNK_START  # the first characters after the last space
    CHUNK_SYMBOLS  # which of @ / : lie between the spaces around it
    CHARACTER_ATTRIBUTES

# The attributes of a token, for sentence boundaries.
cdef enum:
    SPACE_AFTER = SURFACE
    KNOWN_CASINGS  # whether it is known inside sentences as it is written, and in lower case
    SENTENCE_LENGTH_BIN  # the sentence's length, binned
    HAS_OPEN_BRACKET  # whether a bracket or a quotation is open
    FIRST_TOKEN  # the sentence's first token
    WORD_CLASS  # its likeliest part of speech and case, which is odd for a finite verb
    VERB_COUNT  # in the sentence, up to 2
    PREVIOUS_VERB_DISTANCE  # this and the next are binned distances
    NEXT_VERB_DISTANCE
    TOKEN_ATTRIBUTES

# The attributes of a word, for lemmatization or multiword token splitting.
cdef enum:
    GROUP = SURFACE  # its UPOS, within which edits are learned
    FULL_TAG
    WORD_FEATS
    EDIT_ATTRIBUTES

# The attributes of a tag.
cdef enum:
    TAG_FULL
    TAG_UPOS
    TAG_FINE  # UPOS with a small XPOS, or else with the verb form and the pronoun type
    TAG_CASE  # this and the next two are 0 if absent
    TAG_NUMBER
    TAG_GENDER
    TAG_BUNDLE  # the three together
    TAG_ATTRIBUTES

# The word categories whose nearest instance on each side is a tagging feature.
cdef enum Landmark:
    ADPOSITION, VERB, NOMINAL, LANDMARKS

# The attributes of a word, for tagging.
cdef enum:
    SEEN_TAGS = SURFACE  # the set of those seen with it
    SEEN_UPOS
    MOST_FREQUENT_TAG  # of those
    RARITY
    LATEST_TAG  # the attributes of the tag last chosen for it
    LEFT_LANDMARKS = LATEST_TAG + TAG_ATTRIBUTES  # the nearest of each Landmark
    RIGHT_LANDMARKS = LEFT_LANDMARKS + LANDMARKS
    TAGGING_ATTRIBUTES = RIGHT_LANDMARKS + LANDMARKS
