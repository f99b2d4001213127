"""examples/neural_parser.py, with a tiny random encoder that is built here."""

import runpy
import sys
from pathlib import Path

import pytest

import mst_fast
from mst_fast.parser import evaluate, read

pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
EXAMPLE = Path(__file__).parents[2] / "examples" / "neural_parser.py"
UNUSUAL_SENTENCE = (
    "# text = Dogs don't\u200b\n"
    "1\tDogs\t_\t_\t_\t_\t2\tnsubj\t2:nsubj\t_\n"
    "2-3\tdon't\t_\t_\t_\t_\t_\t_\t_\t_\n"
    "2\tdo\t_\t_\t_\t_\t0\troot\t0:root\t_\n"
    "3\tn't\t_\t_\t_\t_\t2\tunseen\t_\t_\n"
    "4\t\u200b\t_\t_\t_\t_\t2\tpunct\t_\t_\n\n"
)


@pytest.fixture
def run_example(train_file, tmp_path, monkeypatch):
    forms = sorted({word.form.lower() for sentence in read(train_file) for word in sentence})
    vocabulary = {token: index for index, token in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *forms])}
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
    transformers.set_seed(0)
    config = transformers.BertConfig(vocab_size=len(vocabulary), max_position_embeddings=32, **sizes)
    transformers.BertModel(config).save_pretrained(tmp_path / "encoder")
    transformers.BertTokenizer(vocabulary).save_pretrained(tmp_path / "encoder")

    def run(test_text, *options):
        paths = [train_file, tmp_path / "test.conllu", tmp_path / "parsed.conllu"]
        paths[1].write_text(test_text, "utf-8")
        monkeypatch.setattr(sys, "argv", list(map(str, [EXAMPLE, *paths, "--encoder", tmp_path / "encoder", *options])))
        runpy.run_path(str(EXAMPLE), run_name="__main__")
        return paths[1:]

    return run


def test_example_fits_training_set_and_preserves_input_columns(run_example, train_file, capsys):
    options = "--epochs", 40, "--batch-words", 30, "--learning-rate", 5e-3
    gold_path, parsed_path = run_example(train_file.read_text("utf-8") + UNUSUAL_SENTENCE, *options)
    scores = evaluate(gold_path, parsed_path)
    assert scores["las"] > 85
    assert f"LAS {scores['las']:.2f}" in capsys.readouterr().out
    assert all(mst_fast.is_tree(sentence.heads) for sentence in read(parsed_path))
    gold_rows, parsed_rows = (
        [line.split("\t")[:6] for line in path.read_text("utf-8").splitlines()] for path in (gold_path, parsed_path)
    )
    assert parsed_rows == gold_rows


def test_sentence_exceeding_encoder_limit_raises_with_line_number(run_example):
    long_sentence = "".join(f"{word}\tdog\t_\t_\t_\t_\t{word - 1}\tdep\t_\t_\n" for word in range(1, 41))
    with pytest.raises(ValueError, match="test.conllu, line 8: the sentence has 42 subwords, .* at most 32"):
        run_example(UNUSUAL_SENTENCE + long_sentence)
