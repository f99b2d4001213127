"""Draw dependency trees, for a terminal or as SVG."""

from mst_fast.parser.drawing._svg import svg, svg_beside
from mst_fast.parser.drawing.terminal import text

__all__ = ["svg", "svg_beside", "text"]
