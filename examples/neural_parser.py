"""Fine-tunes a Hugging Face encoder into a dependency parser with a tree CRF loss. Needs PyTorch and transformers.

    python examples/neural_parser.py train.conllu dev.conllu parsed.conllu --encoder google-bert/bert-base-cased

It trains on the first file, parses the words of the second into the third, and prints the attachment scores.
"""

import argparse
import random
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel, AutoTokenizer

from mst_fast.torch import TreeCRF

ARC_SIZE = 128
LABEL_SIZE = 256
DROPOUT = 0.1
HEAD_LEARNING_RATE = 2e-3


class Example(NamedTuple):
    """One sentence. The last three fields have an entry for the root, and then one for each word."""

    token_ids: list[int]
    first_tokens: list[int]  # the index of each word's first subword
    heads: list[int]
    labels: list[int]


class Batch(NamedTuple):
    """The fields of several examples, padded, and their word counts."""

    token_ids: Tensor
    first_tokens: Tensor
    heads: Tensor
    labels: Tensor
    attention_mask: Tensor
    lengths: Tensor


class NeuralParser(nn.Module):
    """Scores an arc by the dot product of two projections, and its label by a hidden layer over both words."""

    def __init__(self, encoder: Any, label_count: int) -> None:
        super().__init__()
        size = encoder.config.hidden_size
        self.encoder = encoder
        self.encoder.get_input_embeddings().requires_grad_(False)
        self.root = nn.Parameter(torch.zeros(size))
        self.dropout = nn.Dropout(DROPOUT)
        self.as_dependent = make_mlp(size, size, ARC_SIZE)
        self.as_head = make_mlp(size, size, ARC_SIZE)
        self.labeler = make_mlp(2 * size, LABEL_SIZE, label_count)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return the states `[sentence, node, size]` and the arc scores `[sentence, dependent, head]`."""
        subwords = self.encoder(batch.token_ids, attention_mask=batch.attention_mask).last_hidden_state
        words = subwords.take_along_dim(batch.first_tokens[:, 1:, None], 1)
        states = self.dropout(torch.cat([self.root.expand(len(words), 1, -1), words], 1))
        return states, self.as_dependent(states) @ self.as_head(states).mT / ARC_SIZE**0.5

    def score_labels(self, states: Tensor, heads: Tensor) -> Tensor:
        head_states = states.take_along_dim(heads.clamp(min=0).unsqueeze(-1), 1)
        label_scores: Tensor = self.labeler(torch.cat([states, head_states], -1))
        return label_scores

    def compute_arc_loss(self, scores: Tensor, batch: Batch) -> Tensor:
        return -TreeCRF(scores, batch.lengths).log_prob(batch.heads).sum()

    def compute_loss(self, batch: Batch) -> Tensor:
        states, scores = self(batch)
        label_scores = self.score_labels(states, batch.heads).flatten(0, 1)
        label_loss = nn.functional.cross_entropy(label_scores, batch.labels.flatten(), ignore_index=-1, reduction="sum")
        return (self.compute_arc_loss(scores, batch) + label_loss) / batch.lengths.sum()

    @torch.inference_mode()
    def predict(self, batch: Batch) -> tuple[Tensor, Tensor]:
        states, scores = self(batch)
        heads = TreeCRF(scores, batch.lengths).mode
        return heads, self.score_labels(states, heads).argmax(-1)


def make_mlp(input_size: int, hidden_size: int, output_size: int) -> nn.Module:
    return nn.Sequential(nn.Linear(input_size, hidden_size), nn.GELU(), nn.Linear(hidden_size, output_size))


def encode_sentence(sentence: Any, tokenizer: Any, label_ids: dict[str, int], max_token_count: int) -> Example:
    encoding = tokenizer([word.form for word in sentence], is_split_into_words=True)
    if len(encoding.input_ids) > max_token_count:
        raise ValueError(
            f"{sentence.source}, line {sentence.line}: the sentence has {len(encoding.input_ids)} subwords, "
            f"but the encoder takes at most {max_token_count}"
        )
    spans = [encoding.word_to_tokens(index) for index in range(len(sentence))]
    first_tokens = [0 if span is None else span.start for span in spans]  # an invisible character has no subword
    labels = [label_ids.get(word.deprel, -1) for word in sentence]
    return Example(encoding.input_ids, [0, *first_tokens], sentence.heads, [-1, *labels])


def group_by_length(examples: Sequence[Example], max_word_count: int) -> Iterator[list[int]]:
    """Yield the indices of batches of similar sentences, which need little padding."""
    indices: list[int] = []
    for index in sorted(range(len(examples)), key=lambda index: len(examples[index].heads) + random.random() * 4):
        if indices and (len(indices) + 1) * (len(examples[index].heads) - 1) > max_word_count:
            yield indices
            indices = []
        indices.append(index)
    if indices:
        yield indices


def collate(examples: Sequence[Example], device: torch.device) -> Batch:
    columns = [*zip(*examples), [[1] * len(example.token_ids) for example in examples]]
    padded = [
        pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=padding)
        for rows, padding in zip(columns, [0, 0, -1, -1, 0])
    ]
    lengths = torch.tensor([len(example.heads) - 1 for example in examples])
    return Batch(*(tensor.to(device) for tensor in [*padded, lengths]))


def make_optimizer(model: NeuralParser, encoder_learning_rate: float) -> torch.optim.Optimizer:
    head_parameters = [parameter for name, parameter in model.named_parameters() if not name.startswith("encoder.")]
    groups = [
        {"params": model.encoder.parameters(), "lr": encoder_learning_rate},
        {"params": head_parameters, "lr": HEAD_LEARNING_RATE},
    ]
    return torch.optim.AdamW(groups, fused=True)


def run_training_step(model: NeuralParser, optimizer: torch.optim.Optimizer, batch: Batch) -> None:
    optimizer.zero_grad()
    model.compute_loss(batch).backward()
    nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()


def train(model: NeuralParser, examples: Sequence[Example], options: argparse.Namespace) -> None:
    epochs = [list(group_by_length(examples, options.batch_words)) for _ in range(options.epochs)]
    optimizer = make_optimizer(model, options.learning_rate)
    peak_rates = [group["lr"] for group in optimizer.param_groups]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, peak_rates, sum(map(len, epochs)), pct_start=0.15)
    model.train()
    for epoch, batches in enumerate(epochs, 1):
        print(f"epoch {epoch} of {options.epochs}", file=sys.stderr)
        for indices in random.sample(batches, len(batches)):
            run_training_step(model, optimizer, collate([examples[index] for index in indices], options.device))
            schedule.step()


def parse(model: NeuralParser, examples: Sequence[Example], options: argparse.Namespace) -> list[Example]:
    """Return `examples` with predicted heads and labels, which are followed by padding."""
    parsed = list(examples)
    model.eval()
    for indices in group_by_length(examples, options.batch_words):
        heads, labels = model.predict(collate([examples[index] for index in indices], options.device))
        for index, sentence_heads, sentence_labels in zip(indices, heads.tolist(), labels.tolist()):
            parsed[index] = examples[index]._replace(heads=sentence_heads, labels=sentence_labels)
    return parsed


def format_sentence(sentence: Any, parsed: Example, label_names: list[str]) -> str:
    """Return the sentence's CoNLL-U with the predicted HEAD and DEPREL, and without the DEPS of the old tree."""
    rows = [line.split("\t") for line in str(sentence).split("\n")]
    for row in rows:
        if row[0].isdecimal():
            word = int(row[0])
            row[6:9] = str(parsed.heads[word]), label_names[parsed.labels[word]], "_"
    return "\n".join("\t".join(row) for row in rows)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2", help="a name or a directory")
    parser.add_argument("--device", type=torch.device, default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--batch-words", type=int, default=800)
    parser.add_argument("--learning-rate", type=float, default=4e-4, help="the encoder's; try 5e-5 for BERT-base")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.output.resolve() in (options.train.resolve(), options.test.resolve()):
        parser.error(f"output must not be an input file; got {options.output}")
    return options


def main() -> None:
    from mst_fast.parser import evaluate, read  # imported here, so that the model above also runs on Python 3.12

    options = parse_arguments()
    random.seed(options.seed)
    torch.manual_seed(options.seed)
    train_sentences, test_sentences = list(read(options.train)), list(read(options.test))
    if any(sentence.comment("global.columns") for sentence in test_sentences):
        raise ValueError(f"{options.test} is CoNLL-U Plus, but this example writes the ten standard columns")
    label_names = sorted({word.deprel for sentence in train_sentences for word in sentence})
    label_ids = {name: index for index, name in enumerate(label_names)}
    tokenizer = AutoTokenizer.from_pretrained(options.encoder, add_prefix_space=True)
    encoder = AutoModel.from_pretrained(options.encoder, dtype=torch.float32)
    max_token_count = min(tokenizer.model_max_length, getattr(encoder.config, "max_position_embeddings", sys.maxsize))
    train_examples, test_examples = (
        [encode_sentence(sentence, tokenizer, label_ids, max_token_count) for sentence in sentences]
        for sentences in (train_sentences, test_sentences)
    )

    model = NeuralParser(encoder, len(label_names)).to(options.device)
    with options.output.open("w", encoding="utf-8") as output:  # before training, so that a bad path fails early
        train(model, train_examples, options)
        for sentence, parsed in zip(test_sentences, parse(model, test_examples, options)):
            output.write(format_sentence(sentence, parsed, label_names))
    scores = evaluate(options.test, options.output)
    print(f"UAS {scores['uas']:.2f}, LAS {scores['las']:.2f}")


if __name__ == "__main__":
    main()
