"""Another Cython project can build against the installed package. The extension is the one in the docs."""

import re
import subprocess
import sys
from pathlib import Path

import mst_fast

DROP_IN_PAGE = Path(__file__).parents[2] / "docs" / "drop-in.md"
CHECK_SCRIPT = """
import sys; sys.path.append(".")
import numpy as np, mst_fast, my_parser
scores = np.random.default_rng(0).random((5, 30, 30), np.float32).swapaxes(1, 2)
assert (my_parser.decode_batch(scores) == mst_fast.decode(scores)).all()
for bad in (scores * np.nan, scores[:, 1:]):
    try:
        my_parser.decode_batch(bad)
    except ValueError as error:
        print(error)
"""


def test_the_documented_extension_builds_and_decodes(tmp_path):
    (tmp_path / "my_parser.pyx").write_text(
        re.search("```cython\n(.*?)```", DROP_IN_PAGE.read_text("utf-8"), re.DOTALL)[1]
    )
    # An editable install may be outside sys.path, which Cython searches for .pxd files.
    path_setup = f"import sys; sys.path.append({str(Path(mst_fast.__file__).parents[1])!r})"
    build_script = f"{path_setup}\nfrom Cython.Build.Cythonize import main; main(['-i', '-j1', 'my_parser.pyx'])"
    subprocess.run([sys.executable, "-c", build_script], cwd=tmp_path, check=True)
    output = subprocess.check_output([sys.executable, "-c", CHECK_SCRIPT], cwd=tmp_path, text=True)
    assert "sentence 0 has no tree" in output
    assert "scores must be square" in output
