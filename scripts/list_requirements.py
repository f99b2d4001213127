"""list_requirements.py NAME...: prints the requirements of the named extras of pyproject.toml, or of `build`."""

import sys
import tomllib
from pathlib import Path


def main() -> None:
    pyproject = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
    requirements = {"build": pyproject["build-system"]["requires"], **pyproject["project"]["optional-dependencies"]}
    for name in sys.argv[1:]:
        print(*requirements[name], sep="\n")


if __name__ == "__main__":
    main()
