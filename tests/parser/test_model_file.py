"""The model file format: integrity checks and backward compatibility."""

import gzip
import io
import json
import struct
from dataclasses import replace

import pytest
from parsing_helpers import DATA_DIRECTORY, strip_label_confidences

from mst_fast.parser import ModelError, Parser, read

# Saved by release 0.1.0. Together they cover every order, feature set, decoder and learner.
FORMAT_1_MODELS = ["rich", "paper", "order-1", "paper-order-2", "eisner", "pseudo-projective"]
FORMAT_1_MODELS += ["many-roots", "forms-only", "conll-x-tags"]
# Saved by release 0.2.0.
FORMAT_2_PARSER_ONLY_MODELS = ["parser-only", "paper"]
FORMAT_2_PIPELINE_MODELS = ["default", "order-1", "pseudo-projective", "xpos-only", "forms-only"]


def test_loaded_model_reproduces_the_original_parse(parser, model_file, train_file):
    assert Parser.load(model_file).parse(train_file, confidence=True) == parser.parse(train_file, confidence=True)


@pytest.mark.parametrize("name", FORMAT_1_MODELS)
def test_format_1_model_reproduces_its_released_output(name, tmp_path):
    """Never regenerate these files. A failure means that a change has altered the meaning of saved models."""
    (tmp_path / "model").write_bytes(gzip.decompress((DATA_DIRECTORY / f"format-1-{name}.model.gz").read_bytes()))
    expected = DATA_DIRECTORY / f"format-1-{name}.conllu"
    Parser.load(tmp_path / "model").save(tmp_path / "saved-again")
    for model in ("model", "saved-again"):
        Parser.load(tmp_path / model).parse(expected, output := io.StringIO(), confidence=True)
        assert strip_label_confidences(output.getvalue()) == expected.read_text("utf-8")


@pytest.mark.parametrize("name", FORMAT_2_PARSER_ONLY_MODELS + FORMAT_2_PIPELINE_MODELS)
def test_format_2_model_reproduces_its_released_output(name, tmp_path):
    """Never regenerate these files. A failure means that a change has altered the meaning of saved models."""
    sentences = list(read(DATA_DIRECTORY / "format-2-tagged-input.conllu"))
    if name in FORMAT_2_PIPELINE_MODELS:
        sentences += read(DATA_DIRECTORY / "format-2-untagged-input.conllu")
    released_path = DATA_DIRECTORY / f"format-2-{name}.model.gz"
    Parser.load(released_path).save(tmp_path / "saved-again")
    for path in (released_path, tmp_path / "saved-again"):
        Parser.load(path).parse(sentences, output := io.StringIO(), confidence=True)
        assert output.getvalue() == (DATA_DIRECTORY / f"format-2-{name}.conllu").read_text("utf-8")


def test_migrated_format_2_model_keeps_every_component(tmp_path):
    """The released file's own header is the reference."""
    released = gzip.decompress((DATA_DIRECTORY / "format-2-whole.model.gz").read_bytes())
    Parser.load(DATA_DIRECTORY / "format-2-whole.model.gz").save(tmp_path / "model")
    migrated = (tmp_path / "model").read_bytes()
    assert (released[8], migrated[8]) == (2, 3)
    expected = {path: value for path, value in list_header_values(released) if path[-1] != "folded_tags"}
    actual = dict(list_header_values(migrated))
    assert {path: actual[path] for path in expected} == expected


def list_header_values(data):
    """Yield the path and the value of each leaf of a model's header. A table's value is its bytes."""
    (header_size,) = struct.unpack_from("<Q", data, 16)
    tables = data[32 + header_size :]
    stack = [((), json.loads(data[32 : 32 + header_size]))]
    while stack:
        path, value = stack.pop()
        if not isinstance(value, dict):
            yield path, value
        elif "start" in value:
            yield path, (tables[value["start"] :][: value["bytes"]], value.get("scale"))
        else:
            stack += [((*path, key), item) for key, item in value.items()]


def test_format_2_model_reproduces_its_released_output_on_raw_text():
    """A failure means that a change has altered the meaning of saved models."""
    expected = list(read(DATA_DIRECTORY / "format-2-whole.conllu"))
    text = "".join("\n\n" * ("# newpar" in str(s)) + s.comment("text") + " " for s in expected)
    parsed = Parser.load(DATA_DIRECTORY / "format-2-whole.model.gz").parse_text(text, confidence=True)
    assert list(map(str, parsed)) == list(map(str, expected))


def test_header_keys_match_the_format_version(model_file):
    """If this fails, the format has changed: increment its version, and add a migration."""
    data = model_file.read_bytes()
    version, _, header_size = struct.unpack_from("<IIQ", data, 8)
    header = json.loads(data[32 : 32 + header_size])
    assert version == 3
    sections = [header, header["columns"]["upos"], header["tagger"], header["lemmatizer"], header["tokenizer"]]
    sections += [header["tokenizer"]["tokens"], header["tokenizer"]["sentences"], header["arcs"], header["rules"]]
    assert [" ".join(section) for section in sections] == [
        "columns templates between plain_has_direction labels root_labels other_labels rules order decoder single_root "
        "pseudo_projective candidates screen_beam beam reach temperature pruner_temperature label_temperature arcs "
        "labeler pruner tokenizer tagger lemmatizer is_idempotent",
        "share dash_is_empty in_every_sentence empty_limit unseen_share is_closed tags punctuation_tag",
        "columns templates tags atoms words suffixes backward forward unknown_tolerances",
        "templates scripts by_suffix results settled weights stem_endings max_short_stem",
        "tokens sentences multiwords",
        "templates habits tokens weights",
        "templates inner_forms kinds threshold weights",
        "start bytes scale",
        "exclusive unnested never_left never_right uncrossed",
    ]


def flip_bit(data, offset):
    return data[:offset] + bytes([data[offset] ^ 1]) + data[offset + 1 :]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "not an mst-fast model"),
        (lambda data: b"1\tJohn\n", "not an mst-fast model"),
        (lambda data: data[:12], "cut short"),
        (lambda data: data[:500], "cut short"),
        (lambda data: data[:-1], "cut short"),
        (lambda data: data + b"\n", "damaged"),
        (lambda data: flip_bit(data, 100), "damaged"),
        (lambda data: flip_bit(data, len(data) - 9), "damaged"),
        (lambda data: flip_bit(data, 30), "damaged"),
        (lambda data: data[:8] + b"\4" + data[9:], "format version 4, newer"),
    ],
)
def test_corrupt_file_raises_model_error_with_its_filename(model_file, tmp_path, damage, message):
    (tmp_path / "bad.model").write_bytes(damage(model_file.read_bytes()))
    with pytest.raises(ModelError, match=f"bad.model: .*{message}"):
        Parser.load(tmp_path / "bad.model")


@pytest.mark.parametrize(
    "change",
    [
        {"root_labels": []},
        {"decoder": "x"},
        {"beam": float("nan")},
        {"pruner": None},
        {"templates": {"arc": ["h+9.form"]}},
        {"labels": ["root", "det", "a\tb"]},
    ],
)
def test_invalid_settings_with_a_valid_checksum_raise_model_error(parser, tmp_path, change):
    Parser(replace(parser.model, **change)).save(tmp_path / "bad.model")
    with pytest.raises(ModelError, match="damaged"):
        Parser.load(tmp_path / "bad.model")
