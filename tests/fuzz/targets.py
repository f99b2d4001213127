"""Fuzz targets for the readers, the model loader and the kernels.

Each takes bytes. An input that validity.py finds valid must be accepted, and any other must raise the documented
error. `scripts/fuzz` drives them with atheris; test_targets.py does so briefly at random.
"""

import functools
import gzip
import io
import json
import re
import struct
import sys
import zlib
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import validity
from scipy import sparse

import mst_fast
from mst_fast import NoTreeError
from mst_fast._kernels.bindings import expectations, partition
from mst_fast.parser import ModelError, Parser, TreebankError, drawing, evaluate, read, show
from mst_fast.parser.io.compression import BY_SIGNATURE
from mst_fast.parser.io.signatures import BINARY_FORMATS
from mst_fast.parser.model.schema import read_model

DATA_DIRECTORY = Path(__file__).parents[1] / "parser" / "data"
CONLLU_TEXT = b"\n\n".join((DATA_DIRECTORY / "format-1-rich.conllu").read_bytes().split(b"\n\n")[-2:])
RAW_TEXT = "John didn't see (the) café, 3.5 km away. Birds\r\nsing!\n\n漢字 🇨🇿 #1".encode()
MODEL_BYTES = gzip.decompress((DATA_DIRECTORY / "format-2-whole.model.gz").read_bytes())
HEADER_END = 32 + struct.unpack_from("<Q", MODEL_BYTES, 16)[0]
SPECIAL_VALUES = [np.nan, np.inf, -np.inf, -np.inf, -1e9, -1e30, 1e308, -1.79e308, 5e-324, -0.0, 800, -800]
VALUE_BY_BYTE = np.array([*SPECIAL_VALUES * 4, *np.arange(-104, 104) / 4])  # one for each byte
BINARY_SIGNATURES = (*BY_SIGNATURE, *BINARY_FORMATS)
MIN_MASK_MAGNITUDE = 1e6
NON_FINITE = ValueError, r"\[[\d, ]+\] is (nan|-?inf)"
NO_TREE = NoTreeError, ""
PRECISION_LOSS = ValueError, "too far apart"
INVALID_TEXT = TreebankError, ""
INVALID_HEAD = TreebankError, "out of range|cycle"


@contextmanager
def expect_errors(required=(), permitted=()):
    """Assert that the block raises if `required` is not empty, and that any error is in `required` or `permitted`.

    Each entry is an exact exception type and a pattern for its message.
    """
    try:
        yield
    except ValueError as error:
        if not any(
            type(error) is error_type and re.search(pattern, str(error))
            for error_type, pattern in [*required, *permitted]
        ):
            raise
    else:
        assert not required, f"invalid input was accepted; expected one of {required}"


@functools.cache
def get_parser():
    return Parser(read_model(io.BytesIO(MODEL_BYTES)))


def reader(data):
    if data.startswith(BINARY_SIGNATURES):
        return
    sentences = validity.read_conll(data)
    if sentences is None:
        for consume in (lambda stream: list(read(stream)), get_parser().parse):
            with expect_errors([INVALID_TEXT]):
                consume(io.BytesIO(data))
        return
    lengths = list(map(len, sentences))
    assert [len(sentence) for sentence in read(io.BytesIO(data)) if len(sentence)] == lengths
    head_errors = [] if all(map(validity.has_valid_heads, sentences)) else [INVALID_HEAD]
    with expect_errors([] if all(map(validity.read_heads, sentences)) else [INVALID_HEAD]):
        for sentence in read(io.BytesIO(data)):
            drawing.text(sentence)

    options = {"keep_heads": len(data) % 2, "confidence": len(data) % 3}
    has_last_columns = any({word.get("deps"), word.get("misc")} - {"_", None} for words in sentences for word in words)
    permitted = [(TreebankError, "PDEPREL")] if options["confidence"] and has_last_columns else []
    for k in (None, 3):
        with expect_errors(head_errors if options["keep_heads"] else [], permitted):
            trees = get_parser().parse(io.BytesIO(data), **options, k=k)
            assert mst_fast.is_tree([tree.heads for tree in trees], single_root=False).all()

    parsed = get_parser().parse(io.BytesIO(data), retag=() if len(data) % 5 else "all")
    assert [len(sentence) for sentence in parsed if len(sentence)] == lengths
    with expect_errors(head_errors):
        assert evaluate(io.BytesIO(data), parsed, relations=True)["words_f1"] == (100 if lengths else None)
    if lengths and not head_errors:
        show(parsed, io.StringIO(), gold=io.BytesIO(data))


def load_with_header(header):
    """Load MODEL_BYTES with another header and a matching checksum."""
    tables = MODEL_BYTES[HEADER_END:]
    prefix = MODEL_BYTES[:12] + struct.pack("<IQQ", zlib.crc32(tables, zlib.crc32(header)), len(header), len(tables))
    return Parser(read_model(io.BytesIO(prefix + header + tables)))


def loader(data):
    """Load `data` as a complete model file, and as the header of a file with a valid checksum."""
    with expect_errors([] if data == MODEL_BYTES else [(ModelError, "")]):
        read_model(io.BytesIO(data))
    original_header = json.loads(MODEL_BYTES[32:HEADER_END])
    try:
        header = json.loads(data)
    except ValueError, RecursionError:
        header = None
    corruption_errors = [(ModelError, "damaged")]
    loaded = None
    with expect_errors(
        [] if isinstance(header, dict) else corruption_errors,
        [] if data == MODEL_BYTES[32:HEADER_END] else corruption_errors,
    ):
        loaded = load_with_header(data)
    if loaded is None:
        return
    # A model that loads must work. It may reject the text only if its record of the training data's columns changed.
    has_other_columns = header["columns"] != original_header["columns"]
    with expect_errors(permitted=[INVALID_TEXT] if has_other_columns else []):
        trees = loaded.parse(io.BytesIO(CONLLU_TEXT), confidence=True, k=2)
        assert mst_fast.is_tree([tree.heads for tree in trees], single_root=False).all()
    if loaded.model.tokenizer:
        assert loaded.parse(io.BytesIO(RAW_TEXT), input="text")


def raw_text(data):
    if data.startswith(BINARY_SIGNATURES):
        return
    with expect_errors([] if validity.is_raw_text(data) else [(TreebankError, "not UTF-8")]):
        parsed = get_parser().parse(io.BytesIO(data), input=["text", "lines", "words"][len(data) % 3])
        assert mst_fast.is_tree([sentence.heads for sentence in parsed]).all()


def get_score_errors(scores, siblings=None, *, projective=False, single_root=True, known_heads=None):
    """Return the required and the permitted errors for a decoding problem, as `expect_errors` takes them."""
    node_count = len(scores)
    is_used = validity.get_used_arcs(node_count)
    values = scores[is_used].ravel()
    if siblings is not None:
        values = np.append(values, siblings[validity.get_used_siblings(node_count, single_root)])
    allowed = is_used & (scores != -np.inf).reshape(node_count, node_count, -1).any(axis=2)
    if known_heads is not None:
        allowed &= (known_heads[:, None] < 0) | (known_heads[:, None] == np.arange(node_count))
    if projective:
        has_tree = validity.has_projective_tree(allowed, single_root, None if siblings is None else siblings != -np.inf)
    else:
        has_tree = validity.has_tree(allowed, single_root)
    required = [NON_FINITE] * (not (values < np.inf).all()) + [NO_TREE] * (not has_tree)
    masks = np.unique(values[np.isfinite(values) & (abs(values) > MIN_MASK_MAGNITUDE)])
    return required, [PRECISION_LOSS] * (not required and len(masks) > 2)


def decoders(data):
    node_count, flags, *payload = data.ljust(3, b"\0")
    node_count, values = node_count % 40 + 1, VALUE_BY_BYTE[payload]
    with np.errstate(over="ignore"):
        scores = np.resize(values, (node_count, node_count)).astype("fd"[flags & 1], order="CF"[flags >> 1 & 1])
    root_options = {"single_root": bool(flags & 4)}
    known_heads = (
        np.where(np.resize(payload, node_count) % 5, -1, np.resize(payload[::-1], node_count) % node_count)
        if flags & 16
        else None
    )
    options = {**root_options, "projective": bool(flags & 8), "known_heads": known_heads}
    errors = get_score_errors(scores, **options)
    labeled = np.resize(values, (node_count, node_count, 3))
    is_label_allowed = (np.arange(3) == 1) == (np.arange(node_count) == 0)[:, None]
    siblings = np.resize(values, (node_count,) * 3)
    for find_trees, expected_errors in [
        (lambda: mst_fast.decode(scores, **options), errors),
        (lambda: mst_fast.k_best(scores, 6, **options)[0], errors),
        (lambda: mst_fast.sample(scores, 3, **options, rng=0), errors),
        (lambda: mst_fast.chu_liu_edmonds(scores, **root_options), get_score_errors(scores, **root_options)),
        (
            lambda: mst_fast.decode_labeled(labeled, **options, root_label=1)[0],
            get_score_errors(np.where(is_label_allowed, labeled, -np.inf), **options),
        ),
        (
            lambda: mst_fast.eisner_siblings(scores, siblings, **root_options),
            get_score_errors(scores, siblings, projective=True, **root_options),
        ),
    ]:
        with expect_errors(*expected_errors):
            assert np.all(mst_fast.is_tree(find_trees(), **root_options))
    with expect_errors(*errors):
        np.testing.assert_allclose(mst_fast.marginals(scores, **options)[1:].sum(axis=1), 1, atol=1e-4)
    with expect_errors(*errors):
        assert 0 <= mst_fast.entropy(scores, **options) < np.inf


def derivatives(data):
    node_count, flags, *payload = data.ljust(3, b"\0")
    node_count = node_count % 12 + 1
    has_siblings = flags & 3 == 3

    def make_parts(values):
        return np.resize(values, (node_count, node_count)), np.resize(
            values, (node_count,) * 3
        ) if has_siblings else None

    tree_options = {"projective": bool(flags & 1), "single_root": bool(flags & 4)}
    options = None, None, *tree_options.values(), 1
    parts = make_parts(VALUE_BY_BYTE[payload])
    other_parts = make_parts(VALUE_BY_BYTE[payload[::-1]])
    required, permitted = get_score_errors(*parts, **tree_options)
    if NO_TREE not in required:  # Without trees, the covariances are zero.
        with expect_errors(required, permitted):
            assert expectations.covariances(*parts, *options, *other_parts)[0].shape == (node_count, node_count)
    with expect_errors(required, permitted):
        assert expectations.entropies(*parts, *options, True)[0] >= 0
    terms = np.zeros((1, 2 * node_count))
    has_terms = False
    other_required, other_permitted = get_score_errors(*other_parts, **tree_options)
    with expect_errors(other_required, other_permitted):
        partition.log_partitions(*other_parts, *options, False, terms)
        has_terms = True
    if has_terms:
        with expect_errors(required, permitted + other_permitted):
            assert expectations.divergences(*parts, *options, *other_parts, None, terms, True, True)[0] >= 0


def graphs(data):
    """Fuzz `arborescence` and `branching` with a sparse matrix built from `data`, with duplicate entries."""
    node_count, flags, *payload = data.ljust(5, b"\0")
    node_count = node_count % 30 + 1
    sources, targets, weights = np.reshape(payload[: len(payload) // 3 * 3], (-1, 3)).T
    weights = VALUE_BY_BYTE[weights] if flags & 1 else (weights - 128).astype("bhiq"[flags >> 1 & 3])
    with np.errstate(all="ignore"):
        graph = sparse.coo_array((weights, (sources % node_count, targets % node_count)), (node_count, node_count))
        graph = graph.asformat(["coo", "csr", "csc"][(flags >> 3) % 3])
        entries = graph.tocoo()
        weight_sums = np.zeros((node_count, node_count))  # [target, source]
        np.add.at(weight_sums, (entries.col, entries.row), entries.data)
        magnitudes = np.zeros((node_count, node_count))
        np.add.at(magnitudes, (entries.col, entries.row), abs(np.nan_to_num(entries.data, posinf=0, neginf=0)))
        may_overflow = np.isinf(magnitudes) if flags & 1 else weight_sums != weight_sums.astype(weights.dtype)
    maximize = bool(flags & 64)
    allowed = np.zeros((node_count, node_count), bool)
    allowed[entries.col, entries.row] = True
    allowed &= ~np.eye(node_count, dtype=bool) & (weight_sums != (-np.inf if maximize else np.inf))
    is_non_finite = allowed & ~np.isfinite(weight_sums)
    permitted = [(ValueError, "sum does not fit")] * bool(may_overflow.any())

    root = None if flags & 128 else 0
    has_tree = any(
        len(validity.find_reachable(allowed, node)) == node_count for node in range(node_count if root is None else 1)
    )
    for search, required in [
        (
            lambda: mst_fast.arborescence(graph, root, maximize=maximize),
            [NON_FINITE] * bool(is_non_finite[0 if root is None else 1 :].any()) + [NO_TREE] * (not has_tree),
        ),
        (
            lambda: mst_fast.branching(graph, maximize=maximize, fewest_roots=bool(flags & 128)),
            [NON_FINITE] * bool(is_non_finite.any()),
        ),
    ]:
        with expect_errors(required, permitted):
            parents = search()
            assert mst_fast.is_tree([-1, *(parents + 1)], single_root=False)
            assert all(parent < 0 or allowed[node, parent] for node, parent in enumerate(parents.tolist()))


def reader_of_other_columns(data):
    reader(data)


COLUMNS_HEADER = b"# global.columns = ID FORM LEMMA UPOS MISC FEATS HEAD DEPS XPOS X\n"
SEEDS = {
    reader: CONLLU_TEXT,
    reader_of_other_columns: COLUMNS_HEADER + CONLLU_TEXT,
    raw_text: RAW_TEXT,
    loader: MODEL_BYTES[32:HEADER_END],
    decoders: bytes([5, 4, *range(60, 250, 5)]),
    derivatives: bytes([5, 7, *range(60, 250, 5)]),
    graphs: bytes([5, 1, *(7 * n * n % 251 for n in range(90))]),
}

if __name__ == "__main__":
    import atheris

    target, corpus = globals()[sys.argv[1]], Path(sys.argv[2])
    corpus.mkdir(parents=True, exist_ok=True)
    (corpus / "seed").write_bytes(SEEDS[target])
    for name, module in list(sys.modules.items()):
        for item in vars(module).values() if name.startswith("mst_fast.") else ():
            for function in vars(item).values() if isinstance(item, type) else [item]:
                function = getattr(function, "__func__", function)
                if type(function) is type(reader) and function.__module__ == name:
                    atheris.instrument_func(function)
    atheris.Setup([sys.argv[0], *sys.argv[2:]], target)
    atheris.Fuzz()
