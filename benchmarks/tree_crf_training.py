"""Times a whole training step of examples/neural_parser.py on a GPU, with a tree CRF and with a per-word softmax.

The encoder has BERT-base's architecture and random weights, and each word is one subword. Needs transformers.
"""

import argparse
import runpy
from functools import partial
from pathlib import Path
from typing import Any

import torch
from support.timing import Report
from torch import Tensor
from transformers import BertConfig, BertModel

from mst_fast.torch import TreeCRF
from mst_fast.torch.backends import selection

EXAMPLE = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "neural_parser.py"))
WORDS_PER_BATCH = 5000
LABEL_COUNT = 50
MAX_SLOWDOWN = 1.1


def compute_softmax_loss(scores: Tensor, batch: Any) -> Tensor:
    return torch.nn.functional.cross_entropy(
        scores.flatten(0, 1), batch.heads.flatten(), ignore_index=-1, reduction="sum"
    )


def make_batch(word_count: int, vocabulary_size: int) -> Any:
    sentence_count = WORDS_PER_BATCH // word_count
    trees = TreeCRF(torch.zeros(word_count + 1, word_count + 1)).sample([sentence_count])
    examples = [
        EXAMPLE["Example"](
            torch.randint(vocabulary_size, [word_count + 2]).tolist(),
            list(range(word_count + 1)),
            heads,
            [-1, *torch.randint(LABEL_COUNT, [word_count]).tolist()],
        )
        for heads in trees.tolist()
    ]
    return EXAMPLE["collate"](examples, torch.device("cuda"))


def run_steps(model: Any, optimizer: Any, batch: Any, use_bfloat16: bool, step_count: int) -> None:
    """Synchronize only after the last step, so that the host can run ahead of the GPU as it does in training."""
    for _ in range(step_count):
        with torch.autocast("cuda", torch.bfloat16, enabled=use_bfloat16):
            EXAMPLE["run_training_step"](model, optimizer, batch)
    torch.cuda.synchronize()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--words", type=int, nargs="+", default=[25, 60])
    parser.add_argument("--steps", type=int, default=3, help="per measurement")
    arguments = parser.parse_args()
    selection.AUTO_SELECTS_TRITON = True
    torch.manual_seed(0)
    config = BertConfig()
    crf_model, softmax_model = (EXAMPLE["NeuralParser"](BertModel(config), LABEL_COUNT).cuda() for _ in range(2))
    softmax_model.compute_arc_loss = compute_softmax_loss
    trainers = [
        partial(run_steps, model, EXAMPLE["make_optimizer"](model, 5e-5)) for model in (crf_model, softmax_model)
    ]
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    report = Report("microseconds per step")
    for use_bfloat16 in (False, True):
        for word_count in arguments.words:
            batch = make_batch(word_count, config.vocab_size)
            crf_run, softmax_run = (partial(trainer, batch, use_bfloat16, arguments.steps) for trainer in trainers)
            crf_run()
            softmax_run()
            work = f"a step in {'bfloat16' if use_bfloat16 else 'float32'}"
            baselines = {"softmax": (softmax_run, round(1 / MAX_SLOWDOWN, 3))}
            report.compare(work, f"{len(batch.lengths)} × {word_count} words", arguments.steps, crf_run, baselines)


if __name__ == "__main__":
    main()
