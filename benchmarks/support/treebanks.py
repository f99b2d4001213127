"""Find the splits in a treebank directory."""

from pathlib import Path


def find_split(directory: Path, name: str, required: bool = True) -> Path | None:
    """Return the file of the split `name`, such as `train.conllu.gz` or `cs_cac-ud-train.conllu`.

    Exit if several files match. If none does, exit if `required`, and otherwise return None.
    """
    paths = sorted(directory.glob(f"*{name}*.conll*"))
    if len(paths) > 1 or (required and not paths):
        raise SystemExit(f"{directory} must hold one file like *{name}*.conll*, but has {len(paths)}")
    return paths[0] if paths else None
