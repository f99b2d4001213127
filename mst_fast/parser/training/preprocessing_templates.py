"""The feature templates of the tokenizer, tagger and lemmatizer. Their attributes are declared in `src/features/`."""

from mst_fast.parser.training.parser_templates import split_templates

TOKEN_BOUNDARY_SCHEMA = {
    "character": split_templates("""
        w.letter, w-1.letter, w+1.letter, w-2.letter, w+2.letter
        w-1.letter w.letter, w.letter w+1.letter, w-2.letter w-1.letter, w+1.letter w+2.letter, w-1.letter w+1.letter
        w-1.letter w.letter w+1.letter
        w.letter w.spaced w+1.spaced w-1.class w+1.class, w.class w.spaced w+1.spaced w-1.class w+1.class
        w-2.class w-1.class w.letter w+1.class w+2.class w+1.spaced w+2.spaced
        w.starts w.ends w.covers, w.starts w+1.starts w-1.ends w.ends, w.letter w.starts, w.letter w.ends
        w.letter w-1.ends w+1.starts, w-1.covers w.covers w+1.covers
        w-1.run w.letter w+1.spaced, w.run w+1.letter w+1.spaced, w.letter w+1.run w.spaced, w-1.letter w.run w.spaced
        w.chunk w.letter, w.signs w.class w+1.class
    """)
}

SENTENCE_BOUNDARY_SCHEMA = {
    "token": split_templates("""
        w.word, w+1.word, w-1.word, w+2.word, w+1.form, w.word w+1.word, w-1.word w.word, w+1.word w+2.word
        w.shape w+1.shape, w.word w+1.shape w+1.usual, w.shape w+1.shape w+1.usual w.usual
        w-1.shape w.shape w+1.shape w+2.shape, w-1.word w.word w+1.shape, w-1.shape w-1.length w.word w-1.spaced
        w.word w+1.shape w+1.spaced w+2.shape, w.shape w+1.form, w.word w.open, w.shape w+1.shape w.open
        w.so_far, w.so_far w+1.word, w.so_far w.shape w+1.shape, w.opener w.word, w.opener w+1.word, w.opener w.so_far
        w.suffix2, w.suffix3, w+1.suffix2, w+1.suffix3, w.suffix2 w+1.word, w+1.word w+2.suffix2, w.suffix2 w+1.suffix2
        w+3.word, w+1.word w+3.word, w-1.suffix2, w+2.suffix2
        w.kind, w.kind w+1.kind, w+1.kind w+2.kind, w.kind w+1.word, w-1.kind w.kind, w.kind w+1.shape w+1.usual
        w+1.kind w+2.word, w+1.kind w+1.shape w.verbs, w.verbs w.until_verb, w.verbs w+1.word, w.since_verb w.until_verb
        w.verbs w.word w+1.shape, w+1.word w.until_verb, w+1.word w+2.kind
    """)
}

_EDITS = split_templates("""
    edit, known, known w.shape, edit w.suffix1, edit w.suffix2, edit w.suffix3, edit w.suffix4, edit w.suffix5
    edit w.prefix2, edit w.prefix3, edit w.shape, edit w.length
""")
LEMMAS = {
    "edit": _EDITS
    + split_templates("""
        edit w.tag, edit w.upos, edit w.tag w.suffix2, edit w.tag w.suffix3, edit w.upos w.word, edit w.upos w.prefix4
        ending w.tag, ending w.tag w.suffix1, ending w.upos w.suffix3, ending w.feats w.suffix4
        capitals w.upos w.shape, capitals w.tag w.shape, capitals w.prefix4, known w.upos
    """)
}
MULTIWORDS = {
    "edit": _EDITS + split_templates("edit w.word, edit w.form, edit w-1.word, edit w+1.word, edit w.word w+1.suffix2")
}

_WORD = split_templates("""
    w.rarity, w.word, w.form, w.shape w.rarity, w.shape w-1.shape, w.length w.shape
    w.prefix1, w.prefix2, w.prefix3, w.prefix4, w.suffix1, w.suffix2, w.suffix3, w.suffix4, w.suffix5, w.suffix6
    w.suffix2 w.shape, w.seen_tags, w.seen_upos w.rarity, w.likeliest
    w-1.word, w+1.word, w-2.word, w+2.word, w-1.word w.word, w.word w+1.word
    w-1.suffix2, w+1.suffix2, w+1.shape w.shape, w-1.seen_tags, w+1.seen_tags
""")
_BACKWARD = split_templates("""
    w+1.tag, w+1.fine w+2.fine, w+1.fine w.word, w+1.upos w+1.bundle, w+1.fine w.seen_upos, w+1.bundle w.suffix2
    w-1.likeliest, w-1.likeliest w+1.fine, w-2.likeliest w-1.likeliest, w-1.likeliest w.word, w-1.likeliest w.seen_upos
    w-1.suffix2 w.suffix2, w.right_verb, w.right_nominal w+1.upos, w-1.word w+1.upos
""")
_FORWARD = split_templates("""
    w.tag, w-1.tag, w+1.tag, w-2.fine w-1.fine, w+1.fine w+2.fine, w-1.fine w+1.fine, w-1.fine w.word, w+1.fine w.word
    w-1.upos w-1.bundle, w+1.upos w+1.bundle, w-1.bundle w.suffix2, w+1.bundle w.suffix2, w-1.fine w.seen_upos
    w+1.fine w.seen_upos, w.left_adposition w-1.upos, w.left_verb, w.right_verb, w.left_nominal w-1.upos
    w.right_nominal w+1.upos, w-2.upos w-1.upos w+1.upos w+2.upos, w-1.word w+1.upos, w-2.bundle w-1.word
    w.left_verb w.word, w.right_verb w.word, w+1.upos w+2.upos w+3.upos w.word
""")
_FULL_TAG = split_templates("""
    tag, seen, seen w.seen_upos, tag w.word, tag w.suffix1, tag w.suffix2, tag w.suffix3, tag w.seen_tags
    tag w+1.tag, agrees_right w+1.upos
""")
TAGS = {
    "backward": _WORD + _BACKWARD,
    "forward": _WORD + _FORWARD,
    "backward tag": _FULL_TAG,
    "forward tag": [*_FULL_TAG, "tag w-1.tag", "agrees_left w-1.upos"],
}
