"""Write the k best trees of each sentence consecutively, with comments that distinguish them."""

import math
import re
from collections.abc import Iterator

# Comments that apply to one position in a file, and so are written only on a sentence's first tree.
_POSITIONAL_COMMENT = re.compile(rb"^#[ \t]*(?:newdoc|newpar|global\.[\w.]+|parallel_id)\b.*\n", re.MULTILINE)
_LEADING_POSITIONAL_COMMENTS = re.compile(rb"(?:%s)*" % _POSITIONAL_COMMENT.pattern, re.MULTILINE)
_SENT_ID = re.compile(rb"^#[ \t]*sent_id[ \t]*=[ \t]*(.*?)[ \t]*\n", re.MULTILINE)
_EXISTING_RANK = re.compile(rb"^(# sent_id = .*\d\.(\d+)\n)# rank = \2\n# score = -?[\d.]+\n", re.MULTILINE)


def interleaved(texts: list[bytes], scores: list[list[float]], first_number: int) -> bytes:
    """Merge one CoNLL text per rank into a text that lists each sentence's trees consecutively.

    `texts[rank]` all have the same sentences. `scores[sentence][rank]` is NaN for a tree to omit. The sentence's
    number, counted from `first_number`, and the rank are appended to each `sent_id`, which makes it unique in any file.
    """
    chunks: list[bytes] = []
    sentence_number = first_number
    for versions, sentence_scores in zip(zip(*(text.split(b"\n\n") for text in texts)), scores):
        trees = [(text + b"\n\n", score) for text, score in zip(versions, sentence_scores) if not math.isnan(score)]
        if trees:
            chunks += _add_rank_comments(trees, sentence_number)
            sentence_number += 1
        else:  # comments with no words
            chunks.append(versions[0] + b"\n\n")
    return b"".join(chunks)


def _add_rank_comments(trees: list[tuple[bytes, float]], sentence_number: int) -> Iterator[bytes]:
    """Yield the text of each `(text, score)` in `trees` with `sent_id`, `rank` and `score` comments."""
    for rank, (text, score) in enumerate(trees, 1):
        header, body = _split_after_comments(text)
        header = _EXISTING_RANK.sub(rb"\1", header if rank == 1 else _POSITIONAL_COMMENT.sub(b"", header))
        if id_match := _SENT_ID.search(header):
            start, stop = id_match.span()
        else:
            start = stop = _LEADING_POSITIONAL_COMMENTS.match(header).end()  # type: ignore[union-attr]
        prefix = id_match[1] + b"-" if id_match and id_match[1] else b""
        score = round(score, 3) + 0.0  # never -0.000
        comments = b"# sent_id = %s%d.%d\n# rank = %d\n# score = %.3f\n" % (prefix, sentence_number, rank, rank, score)
        yield header[:start] + comments + header[stop:] + body


def _split_after_comments(text: bytes) -> tuple[bytes, bytes]:
    """Split `text` after its last comment, or else its first line, so that word lines need not be searched."""
    last_comment = text.rfind(b"\n#") + 1
    end = text.index(b"\n", last_comment) + 1
    return text[:end], text[end:]
