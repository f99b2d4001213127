"""SAVED MODELS DEPEND ON THIS FILE: see README.md here.

It declares the part types and attributes of the components before the parser. Each part is one word or character, w.
"""
from mst_fast._kernels.features.parts import Kind
from mst_fast._kernels.features.surface import get_attribute_indices

TOKEN_BOUNDARY_SCHEMA = (
    [Kind("character", "w", [], 1)],
    {name: index for index, name in enumerate("letter class spaced starts ends covers run chunk signs".split())},
)

SENTENCE_BOUNDARY_SCHEMA = (
    [Kind("token", "w", [], 1)],
    get_attribute_indices("spaced usual so_far open opener kind verbs since_verb until_verb"),
)

# A candidate edit. Its part-level features: the edit, its casing, its ending alone, and how well its result is known.
EDITS = (
    [Kind("edit", "w", ["edit", "capitals", "ending", "known"], 1)],
    get_attribute_indices("upos tag feats"),
)

# In each direction, a word has a weight for each atom of a tag, and then its best few complete tags are scored. The
# part-level features: the tag, its UPOS, how often it was seen with the word, and its agreement with each neighbour.
CANDIDATE_PART_FEATURES = ["tag", "upos", "seen", "agrees_left", "agrees_right"]
TAGS = (
    [
        Kind("backward", "w", [], 1),
        Kind("forward", "w", [], 1),
        Kind("backward tag", "w", CANDIDATE_PART_FEATURES, 1),
        Kind("forward tag", "w", CANDIDATE_PART_FEATURES, 1),
    ],
    get_attribute_indices(
        "seen_tags seen_upos likeliest rarity tag upos fine case number gender bundle "
        "left_adposition left_verb left_nominal right_adposition right_verb right_nominal"
    ),
)

assert [len(component[1]) for component in (TOKEN_BOUNDARY_SCHEMA, SENTENCE_BOUNDARY_SCHEMA, EDITS, TAGS)] == [
    CHARACTER_ATTRIBUTES, TOKEN_ATTRIBUTES, EDIT_ATTRIBUTES, TAGGING_ATTRIBUTES
]
