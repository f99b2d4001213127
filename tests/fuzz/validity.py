"""Reference checks of input validity, derived from the documented rules alone. They share no code with `mst_fast`."""

import re

import numpy as np
from scipy.sparse import csgraph

STANDARD_COLUMNS = ["id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]
COLUMN_ALIASES = {"cpostag": "upos", "upostag": "upos", "postag": "xpos", "xpostag": "xpos"}
MAX_WORDS = 2500
MAX_COLUMNS = 256


def find_reachable(allowed, source):
    """Return the nodes reachable from `source` by breadth-first search. `allowed` is indexed [dependent, head]."""
    return csgraph.breadth_first_order(allowed.T.astype(np.int8), source, return_predecessors=False)


def has_tree(allowed, single_root):
    if len(allowed) == 1 or not single_root:
        return len(find_reachable(allowed, 0)) == len(allowed)
    word_arcs = allowed[1:, 1:]
    return any(len(find_reachable(word_arcs, word)) == len(word_arcs) for word in np.flatnonzero(allowed[1:, 0]))


def has_projective_tree(allowed, single_root, allowed_siblings=None):
    """Return whether a projective tree exists, by second-order Eisner parsing in the Boolean semiring.

    `allowed` is indexed [dependent, head], and `allowed_siblings` [dependent, head, nearer sibling].
    """
    node_count = len(allowed)
    complete = np.eye(node_count, dtype=bool)  # [head, far end]
    incomplete = np.zeros_like(complete)  # [head, dependent]
    adjacent = np.zeros_like(complete)  # sibling spans: the two words' subtrees are adjacent
    for width in range(1, node_count):
        for left in range(node_count - width):
            right = left + width
            are_adjacent = (complete[left, left:right] & complete[right, left + 1 : right + 1]).any()
            adjacent[left, right] = adjacent[right, left] = are_adjacent
            inner = slice(left + 1, right)
            for head, word, direction in [(left, right, 1), (right, left, -1)]:
                siblings = incomplete[head, inner] & adjacent[word, inner]
                if allowed_siblings is not None:
                    siblings &= allowed_siblings[word, head, inner]
                has_sibling = siblings.any() and not (single_root and head == 0)
                incomplete[head, word] = (
                    word and allowed[word, head] and (complete[word, head + direction] or has_sibling)
                )
                complete[head, word] = incomplete[head, word] or (incomplete[head, inner] & complete[inner, word]).any()
    return complete[0, -1]


def get_used_arcs(node_count):
    word, head = np.indices((node_count, node_count))
    return (word > 0) & (word != head)


def get_used_siblings(node_count, single_root):
    word, head, sibling = np.indices((node_count,) * 3)
    return (word > 0) & ((sibling - head) * (word - sibling) > 0) & (head >= single_root)


def decode_text(data):
    """Return the text with LF line ends and no BOMs, or None if it is not UTF-8."""
    try:
        return re.sub("(?m)^\ufeff", "", re.sub("\r\n?", "\n", data.decode()))
    except UnicodeDecodeError:
        return None


def is_raw_text(data):
    return decode_text(data) is not None and b"\0" not in data


def read_conll(data):
    """Return each sentence's words as dictionaries, or None if `data` is not CoNLL."""
    text = decode_text(data)
    if text is None:
        return None
    columns = None
    sentences = []
    for block in re.split(r"(?m)^[ \t]*\n", text + "\n"):
        for names in re.findall(r"(?m)^#[ \t]*global\.columns[ \t]*=(.*)", block):
            columns = [COLUMN_ALIASES.get(name, name) for name in names.lower().split()]
            if not 0 < len(columns) <= MAX_COLUMNS or any(columns.count(name) > 1 for name in STANDARD_COLUMNS):
                return None
        words = read_words(block.split("\n")[:-1], columns)
        if words is None:
            return None
        sentences.append(words)
    return [words for words in sentences if words]


def read_words(lines, declared_columns):
    columns = declared_columns or STANDARD_COLUMNS
    words = []
    range_end = 0
    for line in lines:
        fields = line.split("\t")
        column_count = 8 if len(fields) == 9 and not declared_columns else len(columns)
        if not any(fields[column_count:]):
            fields = fields[:column_count]
        if line.startswith("#") and (columns[0] == "id" or line[1:2] == " " or len(fields) != column_count):
            continue
        if len(fields) not in ([column_count] if declared_columns else [8, 10]):
            return None
        word = dict(zip(columns, fields))
        id_match = re.fullmatch(r"([0-9]{1,9})(?:([-.])([0-9]{1,9}))?", word.get("id", str(len(words) + 1)))
        if not id_match or int(id_match[1]) != len(words) + (id_match[2] != "."):
            return None
        if id_match[2] == "-":
            if int(id_match[3]) <= len(words):
                return None
            range_end = max(range_end, int(id_match[3]))
        elif not id_match[2]:
            words.append(word)
    has_uniform_column_count = len({len(word) for word in words}) <= 1
    return words if has_uniform_column_count and range_end <= len(words) <= MAX_WORDS else None


def read_heads(words):
    """Return the heads with -1 for a missing one, or None if one is not a number or is out of range."""
    fields = [word.get("head", "").strip(" ") for word in words]
    if not all(
        field in ("", "_") or (re.fullmatch("[0-9]{1,9}", field) and int(field) <= len(words)) for field in fields
    ):
        return None
    return [-1, *(-1 if field in ("", "_") else int(field) for field in fields)]


def has_valid_heads(words):
    """Return whether the annotated heads are in range and form no cycle."""
    heads = read_heads(words)
    return heads is not None and has_tree(np.eye(len(heads), dtype=bool)[np.maximum(heads, 0)], single_root=False)
