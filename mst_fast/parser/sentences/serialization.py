"""Serialize the tokens of an in-memory sentence, such as a `conllu.TokenList`, as CoNLL-U lines."""

import re
from collections.abc import Iterable, Iterator, Mapping

from mst_fast.parser.conll.layout import KEYWORD
from mst_fast.parser.conll.word import COLUMNS, Word

type Token = Word | Mapping[str, object] | str

_RANGE_ID = re.compile(r"([0-9]+)-([0-9]+)")
_EMPTY_NODE_ID = re.compile(r"([0-9]+)\.0*[1-9][0-9]*")  # The float 3.0 is the id of a word.
_LINE_BREAK = re.compile(r"[\n\r]")


def serialize_sentence(tokens: Iterable[Token]) -> str:
    """Return the lines of one sentence: comments from `tokens.metadata`, if it has any, and then the tokens."""
    if isinstance(tokens, str):
        raise TypeError(
            f"a sentence must be a list of words, not the string {tokens!r:.40}; "
            "to parse raw text, use Parser.parse_text or pass input='text'"
        )
    if isinstance(tokens, Mapping | Word) or not isinstance(tokens, Iterable):
        raise TypeError(
            f"a sentence must be a list of words, not {tokens!r:.40}; pass a single sentence as [sentence], "
            "and a file outside any list"
        )
    comments = _serialize_metadata(getattr(tokens, "metadata", None) or {})
    return "".join([*comments, *_serialize_tokens(tokens)])


def _serialize_metadata(metadata: Mapping[str, object]) -> Iterator[str]:
    for key, value in metadata.items():
        if key == KEYWORD.decode():
            continue  # The tokens are written with the ten standard columns, whichever their file had.
        comment = f"# {key}" if value is None or value == "" else f"# {key} = {value}"
        if _LINE_BREAK.search(comment):
            raise ValueError(f"metadata[{key!r}] holds a line break")
        yield comment + "\n"


def _serialize_tokens(tokens: Iterable[Token]) -> Iterator[str]:
    """Yield a line per token, numbering words in order. Ranges and empty nodes keep their ids, which must agree."""
    word_count = 0
    range_end = 0
    for token in tokens:
        columns = _get_columns(token, word_count + 1)
        token_id = _format_id(columns.get("id"), word_count)
        if match := _RANGE_ID.fullmatch(token_id):
            description = f"range {token_id}"
            if int(match[1]) != word_count + 1 or int(match[2]) <= word_count:
                raise ValueError(f"{description} comes before word {word_count + 1}, so it must start with that word")
            range_end = max(range_end, int(match[2]))
        elif match := _EMPTY_NODE_ID.fullmatch(token_id):
            description = f"empty node {token_id}"
            if int(match[1]) != word_count:
                raise ValueError(f"{description} comes after word {word_count}, so its id must be {word_count}.N")
        else:
            word_count += 1
            token_id = str(word_count)
            description = f"word {word_count}"
        yield _format_line(token_id, columns, description)
    if not word_count:
        raise ValueError("a sentence must have at least one word")
    if range_end > word_count:
        raise ValueError(f"a range ends at word {range_end}, but the last word of the sentence is {word_count}")


def _get_columns(token: object, word_id: int) -> Mapping[str, object]:
    if isinstance(token, str):
        return {"form": token}
    if isinstance(token, Word):
        return token._asdict()
    if not isinstance(token, Mapping):
        raise TypeError(f"word {word_id} must be a Word, a mapping or a string, not {token!r:.40}")
    if unknown := token.keys() - set(COLUMNS):
        raise ValueError(f"word {word_id} has the unknown column {unknown.pop()!r}; columns are {', '.join(COLUMNS)}")
    return token


def _format_id(token_id: object, word_count: int) -> str:
    """Format an id. A pair of numbers is an empty node if it starts with the preceding word's id, or else a range."""
    match token_id:
        case (start, end):
            return f"{start}.{end}" if start == word_count else f"{start}-{end}"
        case _:
            return _join_id(token_id)


def _join_id(token_id: object) -> str:
    """Convert an id to a string. `conllu` represents 2-3 as `(2, "-", 3)`, and 8.1 as `(8, ".", 1)`."""
    return "".join(map(str, token_id)) if isinstance(token_id, list | tuple) else str(token_id)


def _format_line(token_id: str, columns: Mapping[str, object], description: str) -> str:
    fields = [token_id, *(_format_field(column, columns.get(column)) for column in COLUMNS[1:])]
    if any("\t" in field or _LINE_BREAK.search(field) for field in fields):
        raise ValueError(f"{description} holds a tab or a line break")
    return "\t".join(fields) + "\n"


def _format_field(column: str, value: object) -> str:
    if isinstance(value, Mapping):
        value = "|".join(_format_attribute(*attribute) for attribute in value.items())
    elif isinstance(value, list | tuple):
        value = "|".join(map(_format_dependency if column == "deps" else str, value))
    return "_" if value is None or value == "" else str(value)


def _format_attribute(key: object, value: object) -> str:
    if value == "":
        return str(key)
    return f"{key}={'_' if value is None else value}"


def _format_dependency(dependency: object) -> str:
    match dependency:
        case (deprel, head):
            return f"{_join_id(head)}:{deprel}"
        case _:
            return str(dependency)
