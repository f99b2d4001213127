"""Format the scores of `evaluate` as tables for a terminal."""

from collections.abc import Iterator
from typing import Any

from mst_fast.parser.conll.escape import escape_unprintable

MAX_CONFUSIONS = 10
_SUBSET_SUFFIXES = {"all": "", "without punctuation": "_no_punctuation", "non-projective sentences": "_non_projective"}
_PREPROCESSING_KEYS = {
    "words": "words_f1",
    "sentences": "sentences_f1",
    "UPOS": "upos",
    "XPOS": "xpos",
    "FEATS": "feats",
    "lemmas": "lemmas",
}


def format_report(scores: dict[str, Any]) -> str:
    sections = [
        _format_tree_scores(scores),
        ["F1: " + ", ".join(f"{name} {format_percent(scores[key])}" for name, key in _PREPROCESSING_KEYS.items())],
    ]
    if "relations" in scores:
        sections.append(_format_relations(scores["relations"]))
    if scores.get("confusions"):
        sections.append(_format_confusions(scores["confusions"]))
    if "against" in scores:
        sections.append(_format_differences(scores))
    return "\n\n".join(map("\n".join, sections))


def format_percent(score: float | None) -> str:
    return "-" if score is None else f"{score:.2f}"


def _format_tree_scores(scores: dict[str, Any]) -> Iterator[str]:
    yield f"{'':26}{'UAS':>7}{'LAS':>8}{'complete':>10}{'words':>10}{'sentences':>11}"
    for title, suffix in _SUBSET_SUFFIXES.items():
        uas, las, complete = (format_percent(scores[key + suffix]) for key in ("uas", "las", "complete"))
        words, sentences = (scores[key + suffix] for key in ("words", "sentences"))
        yield f"{title:26}{uas:>7}{las:>8}{complete:>10}{words:>10}{sentences:>11}"


def _format_relations(relations: dict[str, dict[str, Any]]) -> Iterator[str]:
    yield f"{'relation':16}{'precision':>10}{'recall':>8}{'F1':>8}{'count':>9}"
    for label, scores in relations.items():
        precision, recall, f1 = (format_percent(scores[key]) for key in ("precision", "recall", "f1"))
        yield f"{escape_unprintable(label):16}{precision:>10}{recall:>8}{f1:>8}{scores['count']:>9}"


def _format_confusions(confusions: list[dict[str, Any]]) -> Iterator[str]:
    yield f"{'gold':16}{'taken for':16}{'count':>7}"
    for confusion in confusions[:MAX_CONFUSIONS]:
        yield (
            f"{escape_unprintable(confusion['gold']):15} {escape_unprintable(confusion['system']):15} "
            f"{confusion['count']:>7}"
        )


def _format_differences(scores: dict[str, Any]) -> Iterator[str]:
    yield f"{'':4}{'system':>8}{'other':>8}{'difference':>12}  95% interval"
    for key, against in scores["against"].items():
        low, high = against["interval"]
        yield (
            f"{key.upper():4}{scores[key]:8.2f}{against['other']:8.2f}{against['difference']:+12.2f}"
            f"  {low:+.2f} to {high:+.2f}"
        )
