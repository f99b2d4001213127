"""The parser's feature templates. A model file stores its own copy, so changing them does not affect saved models.

`src/linear/templates.pyx` defines their syntax, `src/features/parts.pyx` the roles and part-level features of each part
type, and `src/features/attributes.pxd` the attributes.
"""

import re


def split_templates(text: str) -> list[str]:
    """Split `text` into templates at commas and line breaks."""
    return [template.strip() for template in re.split("[,\n]", text) if template.strip()]


LABELS = {
    "label": split_templates("""
        d.word, d.lemma d.upos, d.xpos, d.suffix d.upos, d.feats d.upos, d.shape d.upos h.shape
        h.lemma d.tag direction, h.xpos d.upos direction, h.fine d.fine distance, h.upos d.lemma direction
        h.upos d.tag agreement, h.upos d.upos d-1.mark d+1.mark, g.upos h.upos d.upos direction
        h.upos d.fine item, h.upos d.upos other_item, h.feats d.tag
    """),
    "label child": split_templates("h.upos d.upos c.lemma, h.upos d.upos item, h.lemma c.lemma, d.tag c.feats"),
    "label sibling": split_templates("d.tag item, h.upos d.tag s.fine other_item, d.tag s.feats"),
}

_PAPER_WORDS = split_templates("""
    h.form h.tag, h.form, d.form d.tag, d.form
    h.form h.tag d.form d.tag, h.tag d.form d.tag, h.form d.form d.tag, h.form h.tag d.tag, h.form h.tag d.form
    h.form d.form
""")
_PAPER_STEMS = [template.replace("form", "stem") for template in _PAPER_WORDS]
_NEIGHBOUR_PAIRS = [(head, dependent) for head in ("h-1", "h+1") for dependent in ("d-1", "d+1")]
PAPER = {
    "arc": [
        *_PAPER_WORDS,
        *split_templates("h.tag, d.tag, h.tag d.tag"),
        *(f"h.tag {head}.tag d.tag {dependent}.tag" for head, dependent in _NEIGHBOUR_PAIRS),
        *(f"h.tag d.tag {neighbour}.tag" for neighbour in ("h-1", "h+1", "d-1", "d+1")),
        *(f"{end}.tag {head}.tag {dependent}.tag" for head, dependent in _NEIGHBOUR_PAIRS for end in "hd"),
    ],
    "between": ["h.tag item d.tag"],
    "long head": [template for template in _PAPER_STEMS if "d.stem" not in template],
    "long dependent": [template for template in _PAPER_STEMS if "h.stem" not in template],
    "long either": [template for template in _PAPER_STEMS if "h.stem" in template and "d.stem" in template],
    "siblings": split_templates("h.tag s.tag d.tag, s.tag d.tag, s.form d.form, s.form d.tag, s.tag d.form"),
    "crossing": [""],
    **LABELS,
}

ROUGH = {
    "screen": ["h.fine d.fine", "h.mark d.mark like_head"],
    "rough arc": split_templates("""
        h.fine d.fine, h.upos d.upos agreement, h.mark d.mark like_head
        h.upos h+1.mark d-1.mark d.upos, h-1.mark h.upos d.upos d+1.mark, h.upos d.mark h-1.mark, h.upos d.mark d+1.upos
        h.tag d.tag d-1.mark
    """),
    "rough between": split_templates("h.upos d.upos item"),
}

RICH = {
    "arc": split_templates("""
        h.lemma h.upos, h.xpos, h.fine d.fine, h.xpos d.xpos, h.feats h.upos d.tag, h.tag d.feats d.upos
        h.lemma d.lemma, h.lemma d.upos, h.upos d.lemma, h.fine d.lemma, h.tag d.word
        h.suffix d.upos, h.upos d.suffix, h.shape h.upos d.shape d.upos
        h.feats d.feats, h.suffix d.suffix, h.lemma d.tag, h.upos h-1.mark d.upos d-1.mark sameness
        h.upos d.upos agreement, h.fine d.fine agreement, h.upos d.upos sameness
        h.mark d.mark like_head, h.mark d.mark like_dependent, h.fine d.fine like_head
        h.upos h+1.mark d-1.mark d.upos, h-1.mark h.upos d-1.mark d.upos
        h.upos h+1.mark d.upos d+1.mark, h-1.mark h.upos d.upos d+1.mark
        h.tag h+1.tag d.tag, h-1.tag h.tag d.tag, h.tag d-1.tag d.tag, h.tag d.tag d+1.tag
        h.upos d-1.lemma d.upos, h.upos d.upos d+1.lemma, h-1.lemma h.upos d.upos, h.upos h+1.lemma d.upos
        h.lemma d-1.lemma d.upos, h.upos d-2.mark d-1.mark d.upos, h.upos d.upos d+1.mark d+2.mark
        h-2.mark h-1.mark h.upos d.upos, h.upos h+1.mark h+2.mark d.upos
    """),
    "between": split_templates("h.upos d.mark item"),
    "siblings": split_templates("""
        h.upos s.mark d.mark, h.fine s.fine d.fine, s.mark d.mark, s.xpos d.xpos, s.lemma d.lemma, s.lemma d.upos
        s.upos d.lemma, h.lemma s.upos d.upos, h.upos s.lemma d.upos, h.upos s.upos d.lemma, s.upos d.upos agreement
        h.upos s.upos d-1.mark d.upos, h.upos s.upos s+1.mark d.upos, h.upos s.upos d.upos d+1.mark
        h.upos s-1.mark s.upos d.upos
    """),
    "grandparent": split_templates("""
        g.upos h.upos d.mark, g.fine h.fine d.fine, g.upos d.mark, g.lemma d.lemma, g.upos d.lemma, g.lemma d.upos
        g.lemma h.upos d.mark, g.upos h.lemma d.mark, g.upos h.upos d.lemma, g.fine h.fine d.lemma
        g.lemma h.tag d.lemma, g.upos h.upos d.upos agreement, g.xpos h.xpos d.upos, g.upos h.lemma d.lemma
        g.fine h.fine d.fine agreement, g.upos h.upos d.mark d+1.mark, g.upos h.upos d.mark d-1.mark
    """),
    "grand siblings": split_templates("""
        g.upos h.upos s.mark d.mark, g.fine h.fine s.upos d.upos, g.upos h.upos s.lemma d.upos
        g.upos h.upos s.upos d.lemma
    """),
    "three siblings": split_templates("h.upos i.mark s.mark d.mark, i.fine s.upos d.fine, h.upos i.lemma d.lemma"),
    "pair": split_templates("h.upos s.mark d.mark, h.upos s.fine d.fine, s.lemma d.lemma"),
    "family": split_templates("""
        h.upos item, h.fine item, h.lemma item, h.upos g.upos item, h.upos l.mark r.mark, g.upos h.upos l.lemma
        h.fine g.fine l.mark, h.upos g.lemma l.lemma, h.upos l-1.mark l.mark r.mark r+1.mark
        h.upos g.upos r.mark r+1.mark, h.upos g.upos l.mark l-1.mark
    """),
    "neighbours": split_templates("""
        a.mark b.mark, a.fine b.fine, a.lemma b.upos, a.upos b.lemma, a.mark b.mark x.upos, a.mark b.mark y.upos
        a.mark b.mark x.upos y.upos item
    """),
    "crossing": ["", *split_templates("d.mark, h.upos d.upos, d.mark o.mark, d.lemma, h.lemma")],
    **LABELS,
    "label": [
        *LABELS["label"],
        *split_templates("d.word h.upos direction, d.lemma h.lemma, d.suffix h.suffix, h.lemma d.suffix"),
    ],
}

# Added when tags are predicted: the ambiguity of each word's tag, and more lexical features.
FOR_PREDICTED_TAGS = {
    "rough arc": split_templates("""
        h.upos d.fine d.ambiguity, h.fine h.ambiguity d.upos, h.lemma d.upos, h.upos d.lemma, h.xpos d.xpos
    """),
    "arc": split_templates("""
        h.tag d.fine d.ambiguity, h.fine h.ambiguity d.tag, h.xpos d.lemma, h.lemma d.xpos
        h.xpos h+1.xpos d-1.xpos d.xpos
    """),
    "siblings": ["h.upos s.upos d.tag d.ambiguity"],
    "grandparent": ["g.upos h.tag h.ambiguity d.upos"],
    "label": split_templates("""
        d.fine d.ambiguity h.upos direction, h.fine h.ambiguity d.tag
        d.suffix h.upos direction, h.word d.upos direction
        d.upos d-1.word h.upos, d.upos d+1.word h.upos, d.upos h.upos h-1.mark h+1.mark direction, g.lemma h.upos d.upos
    """),
}
