"""`python -m mst_fast` is the `mst-fast` command."""

import sys

from mst_fast.parser.cli import main

if __name__ == "__main__":
    sys.exit(main())
