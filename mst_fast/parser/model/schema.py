"""The model file. SAVED MODELS DEPEND ON THIS FILE, and on `src/features/`. docs/parser.md describes it for users.

Every name in the file is written out here, so that fields of `Model` can be renamed freely. To change the file,
raise FORMAT_VERSION and add a migration.
"""

import json
import math
import struct
import zlib
from collections.abc import Callable
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mst_fast._errors import ModelError
from mst_fast._kernels.conll.value_set import hash_items
from mst_fast._kernels.linear.lexicon import Lexicon
from mst_fast._kernels.linear.weights import Weights
from mst_fast.parser.conll.word import COLUMNS
from mst_fast.parser.io.paths import Path, get_display_name
from mst_fast.parser.io.readers import DamagedDataError, reading
from mst_fast.parser.io.signatures import MODEL_MAGIC as MAGIC
from mst_fast.parser.model.columns import INPUT_COLUMNS, TAG_COLUMNS, Column, Columns
from mst_fast.parser.model.components import (
    EditModel,
    Script,
    SentenceBoundaryModel,
    Tagger,
    TokenBoundaryModel,
    Tokenizer,
)
from mst_fast.parser.model.input_validation import CUSUM_THRESHOLD, MAX_UNSEEN_RATE, MIN_REQUIRED_FILL_RATE
from mst_fast.parser.model.model import Model
from mst_fast.parser.model.rules import Rules
from mst_fast.parser.model.tables import TABLE_TYPES, TableWriter, read_table

type Header = dict[str, Any]

FORMAT_VERSION = 3
_PREFIX = struct.Struct("<8sIIQQ")  # magic, version, checksum, header bytes, table bytes
_MAX_HEADER_BYTES = 1 << 26
_MAX_TABLE_BYTES = 1 << 30


def _make_type_validator(value_type: type) -> Callable[[Any], Any]:
    def validate(value: Any) -> Any:
        if type(value) is not value_type:
            raise ValueError(f"{value!r:.40} is not of type {value_type.__name__}")
        return value

    return validate


def _make_range_validator(minimum: float, maximum: float) -> Callable[[Any], Any]:
    def validate(value: Any) -> Any:
        if not minimum <= value <= maximum:
            raise ValueError(f"{value} is outside {minimum}..{maximum}")
        return value

    return validate


def _make_optional_validator(validator: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda value: None if value is None else validator(value)


def _check_labels(value: Any) -> Any:
    if not all(label.encode() and not {"\t", "\n", "\r"} & set(label) for label in _make_type_validator(list)(value)):
        raise ValueError("a label is empty or holds a tab or a line break")
    return value


def _check_tags(value: Any) -> Any:
    if not all(
        _make_type_validator(str)(tag) and not {"\n", "\r"} & set(tag) for tag in _make_type_validator(list)(value)
    ):
        raise ValueError("a tag is empty or holds a line break")
    return value


def _check_tag_columns(value: Any) -> Any:
    if not value or not set(value) <= set(TAG_COLUMNS):
        raise ValueError("the tagger names an unknown column")
    return value


def _check_hashes(value: Any) -> Any:
    return tuple(_make_range_validator(0, 2**32 - 1)(_make_type_validator(int)(item)) for item in value)


def _check_tolerances(value: Any) -> Any:
    if len(value) != len(TAG_COLUMNS):
        raise ValueError(f"unknown_tolerances must have {len(TAG_COLUMNS)} entries; got {len(value)}")
    return tuple(map(_make_range_validator(0, 1), value))


class _Section(NamedTuple):
    """The schema of one JSON object in the header, and the class that it deserializes to.

    `names` maps each key in the file to a field name and a spec: a validator, a table type or a nested section.
    """

    value_type: Callable[..., Any]
    names: dict[str, tuple[str, Any]]
    is_optional: bool = False


_check_positive_setting = _make_range_validator(1e-30, 1e6)
_COLUMN = _Section(
    Column,
    {
        "share": ("share", _make_range_validator(0, 1)),
        "dash_is_empty": ("dash_is_empty", _make_type_validator(bool)),
        "in_every_sentence": ("in_every_sentence", _make_type_validator(bool)),
        "empty_limit": ("empty_limit", _make_optional_validator(_make_range_validator(0, math.inf))),
        "unseen_share": ("unseen_share", _make_optional_validator(_make_range_validator(0, MAX_UNSEEN_RATE))),
        "is_closed": ("is_closed", _make_type_validator(bool)),
        "tags": ("tags", _check_hashes),
        "punctuation_tag": ("punctuation_tag", _make_type_validator(str)),
    },
)
_EDIT_MODEL = _Section(
    EditModel,
    {
        "templates": ("templates", _make_type_validator(dict)),
        "scripts": ("scripts", lambda scripts: [Script(*script) for script in scripts]),
        "by_suffix": ("by_suffix", Lexicon),
        "results": ("results", Lexicon),
        "settled": ("settled", Lexicon),
        "weights": ("weights", Weights),
        "stem_endings": ("stem_endings", Lexicon),
        "max_short_stem": ("max_short_stem", _make_type_validator(int)),
    },
    is_optional=True,
)
_TOKEN_BOUNDARY_MODEL = _Section(
    TokenBoundaryModel,
    {
        "templates": ("templates", _make_type_validator(dict)),
        "habits": ("habits", _make_type_validator(list)),
        "tokens": ("tokens", Lexicon),
        "weights": ("weights", Weights),
    },
)
_SENTENCE_BOUNDARY_MODEL = _Section(
    SentenceBoundaryModel,
    {
        "templates": ("templates", _make_type_validator(dict)),
        "inner_forms": ("inner_forms", Lexicon),
        "kinds": ("kinds", Lexicon),
        "threshold": ("threshold", _make_range_validator(-100, 100)),
        "weights": ("weights", Weights),
    },
)
_TOKENIZER = _Section(
    Tokenizer,
    {
        "tokens": ("tokens", _TOKEN_BOUNDARY_MODEL),
        "sentences": ("sentences", _SENTENCE_BOUNDARY_MODEL),
        "multiwords": ("multiwords", _EDIT_MODEL),
    },
    is_optional=True,
)
_TAGGER = _Section(
    Tagger,
    {
        "columns": ("columns", _check_tag_columns),
        "templates": ("templates", _make_type_validator(dict)),
        "tags": ("tags", _check_tags),
        "atoms": ("atoms", np.ndarray),
        "words": ("words", Lexicon),
        "suffixes": ("suffixes", Lexicon),
        "backward": ("backward", Weights),
        "forward": ("forward", Weights),
        "unknown_tolerances": ("unknown_tolerances", _check_tolerances),
    },
    is_optional=True,
)
_RULES = _Section(
    Rules,
    {
        "exclusive": ("exclusive", _make_type_validator(dict)),
        "unnested": ("unnested", _make_type_validator(dict)),
        "never_left": ("never_left", _check_labels),
        "never_right": ("never_right", _check_labels),
        "uncrossed": ("uncrossed", _check_labels),
    },
)
_MODEL = _Section(
    dict,
    {
        "templates": ("templates", _make_type_validator(dict)),
        "between": ("between", _make_type_validator(str)),
        "plain_has_direction": ("plain_has_direction", _make_type_validator(bool)),
        "labels": ("labels", _check_labels),
        "root_labels": ("root_labels", _check_labels),
        "other_labels": ("other_labels", _check_labels),
        "rules": ("rules", _RULES),
        "order": ("order", _make_type_validator(int)),
        "decoder": ("decoder", _make_type_validator(str)),
        "single_root": ("single_root", _make_type_validator(bool)),
        "pseudo_projective": ("pseudo_projective", _make_type_validator(bool)),
        "candidates": ("candidates", _make_type_validator(int)),
        "screen_beam": ("screen_beam", _check_positive_setting),
        "beam": ("beam", _check_positive_setting),
        "reach": ("reach", _check_positive_setting),
        "temperature": ("temperature", _check_positive_setting),
        "pruner_temperature": ("pruner_temperature", _check_positive_setting),
        "label_temperature": ("label_temperature", _check_positive_setting),
        "arcs": ("arcs", Weights),
        "labeler": ("labeler", Weights),
        "pruner": ("pruner", Weights),
        "tokenizer": ("tokenizer", _TOKENIZER),
        "tagger": ("tagger", _TAGGER),
        "lemmatizer": ("lemmatizer", _EDIT_MODEL),
        "is_idempotent": ("is_idempotent", _make_type_validator(bool)),
    },
)


def _migrate_from_version_1(header: Header) -> Header:
    """Convert a format 1 header, which had only the parser, no label constraints, and only each column's fill rate."""
    # Frequently missing tags or lemmas most likely came from an entire treebank, whose files must be accepted.
    min_fill_rates = {"xpos": 0.999, "lemma": 0.99}
    columns = {
        name: {
            "share": fill_rate,
            "dash_is_empty": name == "feats" and fill_rate < 1,  # its training data used `_`
            "in_every_sentence": name in ("upos", "xpos") and fill_rate == 1,
            "empty_limit": CUSUM_THRESHOLD if fill_rate >= min_fill_rates.get(name, MIN_REQUIRED_FILL_RATE) else None,
            "unseen_share": None,
            "is_closed": False,
            "tags": [],
            "folded_tags": [],
        }
        for name, fill_rate in header["columns"].items()
    }
    tables: Header = {"pruner": None}
    start = 0
    for name, weight_count, scale in header["tables"]:
        tables[name] = {"start": start, "bytes": 2 * weight_count, "scale": scale}
        start += 2 * weight_count
    components = {"tokenizer": None, "tagger": None, "lemmatizer": None}
    rules: Header = {"exclusive": {}, "unnested": {}, "never_left": [], "never_right": [], "uncrossed": []}
    label_temperature = 0.21  # approximately the fitted value for format 1 labelers, on any treebank
    return header | tables | components | {"columns": columns, "rules": rules, "label_temperature": label_temperature}


def _get_format_2_tolerance(header: Header, column: str) -> float:
    """Return the unknown-value tolerance of `column` for a format 2 model.

    Ordinary input has some unknown values from an open tag set, and format 2 models used those unchanged.
    """
    unseen_share = header["columns"].get(column, {}).get("unseen_share")
    is_open = unseen_share is None or unseen_share >= 0.001
    return 0.5 if is_open else 0


def _migrate_from_version_2(header: Header) -> Header:
    """Set each field that format 3 adds to the value that preserves the model's output."""
    no_stem_check = {"stem_endings": {"start": 0, "bytes": 0}, "max_short_stem": 0}
    (punct_hash,) = hash_items(["PUNCT"], COLUMNS.index("upos")).tolist()
    for column in header["columns"].values():
        column["punctuation_tag"] = "PUNCT" if column["is_closed"] and punct_hash in column["tags"] else ""
    if header["tagger"]:
        header["tagger"]["unknown_tolerances"] = [_get_format_2_tolerance(header, name) for name in TAG_COLUMNS]
    if header["lemmatizer"]:
        header["lemmatizer"] |= no_stem_check
    if header["tokenizer"] and header["tokenizer"]["multiwords"]:
        header["tokenizer"]["multiwords"] |= no_stem_check
    return header | {"is_idempotent": False}


_MIGRATIONS = {1: _migrate_from_version_1, 2: _migrate_from_version_2}  # each to the next version


def write_model(model: Model, stream: IO[bytes]) -> None:
    table_writer = TableWriter()
    header = {
        "columns": {
            name: _serialize_section(column, _COLUMN, table_writer) for name, column in model.columns.used.items()
        },
        **_serialize_section(model, _MODEL, table_writer),
    }
    header_json = json.dumps(header, separators=(",", ":")).encode()
    checksum = zlib.crc32(header_json)
    for chunk in table_writer.chunks:
        checksum = zlib.crc32(chunk, checksum)
    for chunk in [
        _PREFIX.pack(MAGIC, FORMAT_VERSION, checksum, len(header_json), table_writer.byte_count),
        header_json,
        *table_writer.chunks,
    ]:
        stream.write(chunk)


def load_model(path: Path) -> Model:
    try:
        with reading(path) as stream:
            return read_model(stream)
    except (ModelError, DamagedDataError) as error:
        raise ModelError(f"{get_display_name(path)}: {error}") from None


def read_model(stream: Any) -> Model:
    """Read a model of any supported format version. Raise ModelError if the data is invalid."""
    prefix = stream.read(_PREFIX.size)
    if not prefix or prefix[: len(MAGIC)] != MAGIC[: len(prefix)]:
        raise ModelError("not an mst-fast model")
    if len(prefix) < _PREFIX.size:
        raise ModelError("the model file is cut short")
    _, version, checksum, header_bytes, table_bytes = _PREFIX.unpack(prefix)
    if version > FORMAT_VERSION:
        raise ModelError(f"the model has format version {version}, newer than {FORMAT_VERSION}; upgrade mst_fast")
    if version < 1 or header_bytes > _MAX_HEADER_BYTES or table_bytes > _MAX_TABLE_BYTES:
        raise ModelError("the model file is damaged")
    header_json = stream.read(header_bytes)
    data = np.empty(table_bytes, np.uint8)
    if len(header_json) + stream.readinto(data) < header_bytes + table_bytes:
        raise ModelError("the model file is cut short")
    if stream.read(1) or zlib.crc32(data.data, zlib.crc32(header_json)) != checksum:
        raise ModelError("the model file is damaged: its checksum does not match")
    try:
        header = json.loads(header_json)
        for old_version in range(version, FORMAT_VERSION):
            header = _MIGRATIONS[old_version](header)
        return _deserialize_model(header, data)
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        raise ModelError(f"the model file is damaged: {error}") from None


def _deserialize_model(header: Header, data: NDArray[np.uint8]) -> Model:
    if not header["columns"].keys() <= set(INPUT_COLUMNS):
        raise ValueError("it names an unknown column")
    columns = Columns({name: _deserialize_section(column, _COLUMN, data) for name, column in header["columns"].items()})
    model = Model(columns=columns, **_deserialize_section(header, _MODEL, data))
    _ = model.settings, columns.known_tags  # constructing these validates everything that the kernels assume
    return model


def _serialize_section(instance: object, section: _Section, table_writer: TableWriter) -> Header:
    """Return the header object for `instance`, and append its tables to `table_writer`."""
    header = {}
    for name, (field, spec) in section.names.items():
        value = getattr(instance, field)
        if value is not None and isinstance(spec, _Section):
            value = _serialize_section(value, spec, table_writer)
        elif value is not None and spec in TABLE_TYPES:
            value = table_writer.add(value)
        header[name] = value
    return header


def _deserialize_section(header: Header, section: _Section, data: NDArray[np.uint8]) -> Any:
    """Validate the header object of `section`, and construct its instance with tables from `data`."""
    fields = {}
    for name, (field, spec) in section.names.items():
        value = header[name]
        if isinstance(spec, _Section):
            fields[field] = None if value is None and spec.is_optional else _deserialize_section(value, spec, data)
        elif spec in TABLE_TYPES:
            fields[field] = None if value is None else read_table(spec, value, data)
        else:
            fields[field] = spec(value)
    instance = section.value_type(**fields)
    if hasattr(type(instance), "settings"):
        _ = instance.settings  # constructing the settings validates the component
    return instance
