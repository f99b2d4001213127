"""Reproduce the experiment of McDonald et al. (2005): train and evaluate its five systems on a treebank."""

import argparse
import json
import time
from functools import partial
from pathlib import Path

from support.baselines.collins import Collins
from support.baselines.nivre_nilsson import NivreNilsson
from support.timing import format_number, format_table
from support.treebanks import find_split
from tqdm import tqdm

from mst_fast.parser import Parser, Sentence, evaluate, read
from mst_fast.parser.conll.pseudo_projective import find_non_projective_words
from mst_fast.parser.evaluation.bootstrap import differences
from mst_fast.parser.evaluation.match_counts import Comparison, MatchCounts
from mst_fast.parser.evaluation.words import ValueCodes, Words

train_paper_parser = partial(Parser.train, features="paper")
SYSTEMS = {
    "coll1999": Collins,
    "nn2005": NivreNilsson,
    "mcd2005": partial(train_paper_parser, decoder="eisner", learner="k-best", k=5),
    "single-best": partial(train_paper_parser, decoder="tarjan", learner="single-best"),
    "factored": partial(train_paper_parser, decoder="tarjan", learner="factored"),
}
REFERENCE = "mcd2005"


def count_matches(gold: list[Sentence], parsed: list[Sentence]) -> dict[str, MatchCounts]:
    """Return the counts of matches between `gold` and `parsed`, keyed by the metric suffix of each sentence subset."""
    codes = ValueCodes()
    return Comparison(
        Words.of(gold, codes, is_gold=True), Words.of(parsed, codes, is_gold=False), codes
    ).count_matches_by_subset()


def run_experiment(train: list[Sentence], test: list[Sentence]) -> dict[str, dict]:
    """Return each system's metrics, times, and bootstrap intervals of its UAS difference from `REFERENCE`."""
    results, match_counts, word_count = {}, {}, sum(map(len, test))
    non_projective_percentage = (
        100 * sum(len(find_non_projective_words(sentence.heads)) for sentence in test) / word_count
    )
    unparsed = [
        Sentence.from_words(word._replace(head=None, deprel="_", deps="_") for word in sentence) for sentence in test
    ]
    for name, train_system in tqdm(SYSTEMS.items(), unit=" systems", disable=None):
        start = time.process_time()
        system = train_system(train)
        training_end = time.process_time()
        parsed = system.parse(unparsed)
        speed = word_count / max(time.process_time() - training_end, 1e-6)
        results[name] = evaluate(test, parsed) | {"training_seconds": training_end - start, "words_per_second": speed}
        results[name]["non_projective_arcs"], match_counts[name] = (
            non_projective_percentage,
            count_matches(test, parsed),
        )
    for name, result in results.items():
        for suffix in ("", "_non_projective"):
            deltas = differences(match_counts[name][suffix], match_counts[REFERENCE][suffix])
            result[f"gain_interval{suffix}"] = deltas and deltas["uas"]["interval"]
    return results


def format_report(results: dict[str, dict]) -> str:
    """Return a Markdown table of the results of `run_experiment`."""
    rows = []
    for name, result in results.items():
        row = [name]
        for suffix in ("", "_non_projective"):
            if (interval := result[f"gain_interval{suffix}"]) is None:
                row += ["", ""]
                continue
            gain = result[f"uas{suffix}"] - results[REFERENCE][f"uas{suffix}"]
            row.append(f"{result[f'uas{suffix}']:.1f} / {result[f'complete{suffix}']:.1f}")
            row.append("" if name == REFERENCE else f"{gain:+.1f} ({interval[0]:+.1f}, {interval[1]:+.1f})")
        rows.append([*row, format_number(result["training_seconds"]), format_number(result["words_per_second"])])
    gain = f"gain over {REFERENCE}"
    return format_table(
        ["system", "accuracy / complete", gain, "non-projective sentences", gain, "training, s", "words/s"], rows
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="TREEBANK_FOLDER", help="with a train and a test file")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    try:
        train, test = (
            [sentence for sentence in read(find_split(arguments.folder, name)) if sentence.words]
            for name in ("train", "test")
        )
        for sentences, name in ((train, "train"), (test, "test")):
            if not sentences or evaluate(path := find_split(arguments.folder, name), path)["uas"] is None:
                raise ValueError(f"the {name} file has no annotated sentences")
    except ValueError as error:
        raise SystemExit(error) from None
    results = run_experiment(train, test)
    print(json.dumps(results, indent=2) if arguments.json else format_report(results))


if __name__ == "__main__":
    main()
