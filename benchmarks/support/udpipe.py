"""UDPipe 1, the baseline for the parser's speed. It runs only in the external interpreter.

As a script, `udpipe.py conllu MODEL INPUT OUTPUT` parses tagged text greedily, and with `text` it runs the default
pipeline on raw text.
"""

import sys
import time
from pathlib import Path

from ufal import udpipe

PARSER_OPTIONS = "transition_system=swap;iterations=1;use_gold_tags=1;embedding_lemma=50"


def train_model(conllu: str, model: Path, tokenizer_options: str, tagger_options: str, parser_options: str) -> float:
    """Train on the text `conllu`, write the model to `model`, and return the training time in seconds."""
    reader, sentences, sentence = udpipe.InputFormat.newConlluInputFormat(), udpipe.Sentences(), udpipe.Sentence()
    reader.setText(conllu)
    while reader.nextSentence(sentence):
        sentences.push_back(sentence)
        sentence = udpipe.Sentence()
    start = time.perf_counter()
    error = udpipe.ProcessingError()
    data = udpipe.Trainer.train(
        "morphodita_parsito", sentences, udpipe.Sentences(), tokenizer_options, tagger_options, parser_options, error
    )
    if error.occurred():
        raise SystemExit(f"UDPipe: {error.message}")
    model.write_bytes(data)
    return time.perf_counter() - start


def train_one_epoch(conllu: str, model: Path) -> float:
    """Train only the parser, for one epoch, and return the training time in seconds."""
    return train_model(conllu, model, "none", "none", PARSER_OPTIONS)


def train_for_timing(full_conllu: str, sample_conllu: str, model: Path) -> None:
    """Train the default pipeline briefly, with the parser on `sample_conllu`.

    The tagger's speed depends on its dictionary, so it is trained on `full_conllu`.
    """
    train_model(full_conllu, model, "epochs=2;early_stopping=0", "iterations=1", "none")
    reuse_option = f"from_model=file:{model}"
    train_model(sample_conllu, model, reuse_option, reuse_option, "iterations=2")


if __name__ == "__main__":
    input_format, model_path, source, output = sys.argv[1:]
    model = udpipe.Model.load(model_path)
    if input_format == "text":
        pipeline = udpipe.Pipeline(model, "tokenize", udpipe.Pipeline.DEFAULT, udpipe.Pipeline.DEFAULT, "conllu")
    else:
        pipeline = udpipe.Pipeline(model, "conllu", udpipe.Pipeline.NONE, "beam_search=1", "conllu")
    Path(output).write_text(pipeline.process(Path(source).read_text("utf-8")), "utf-8")
