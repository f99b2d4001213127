"""Trains a small arc scorer with a tree CRF loss, on full and on partial annotation. Needs PyTorch."""

from pathlib import Path

import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence

from mst_fast.parser import read
from mst_fast.torch import TreeCRF

TREEBANK = Path(__file__).parent / "treebank"
TAGS = "ROOT ADJ ADP ADV AUX CCONJ DET NOUN NUM PART PRON PROPN PUNCT SCONJ VERB"


class Scorer(nn.Module):
    """A score for each pair of tags and direction, and one for each distance."""

    def __init__(self) -> None:
        super().__init__()
        self.by_tags = nn.Parameter(torch.zeros(len(TAGS.split()), len(TAGS.split()), 2))
        self.by_distance = nn.Parameter(torch.zeros(11))

    def forward(self, tags: torch.Tensor) -> torch.Tensor:
        offsets = torch.arange(tags.shape[1]) - torch.arange(tags.shape[1])[:, None]
        by_tags = self.by_tags[tags[:, :, None], tags[:, None, :], (offsets > 0).long()]
        return by_tags + self.by_distance[offsets.clamp(-5, 5) + 5]


def load(name: str) -> tuple[torch.Tensor, torch.Tensor, list[int]]:
    sentences = list(read(TREEBANK / name))
    tags = [torch.tensor([0, *(TAGS.split().index(word.upos) for word in sentence)]) for sentence in sentences]
    heads = [torch.tensor(sentence.heads) for sentence in sentences]
    return pad_sequence(tags, True), pad_sequence(heads, True, -1), [len(sentence) for sentence in sentences]


def train(share_known: float) -> float:
    """Returns the UAS on the test sentences."""
    torch.manual_seed(0)
    tags, heads, lengths = load("train.conllu")
    known = torch.where(torch.rand(heads.shape) < share_known, heads, -1)
    scorer = Scorer()
    optimizer = torch.optim.Adam(scorer.parameters(), lr=0.1, weight_decay=0.01)
    for _ in range(100):
        loss = -TreeCRF(scorer(tags), lengths).log_prob(known).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    tags, heads, lengths = load("test.conllu")
    return 100 * (TreeCRF(scorer(tags), lengths).mode == heads)[heads >= 0].float().mean().item()


if __name__ == "__main__":
    for share in (1.0, 0.5):
        print(f"{share:.0%} of the heads known: UAS {train(share):.1f}")
