"""Print the tables from `paper.py --json` files, and plot the UAS gain of Tarjan over Eisner for each treebank."""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt
from paper import REFERENCE, format_report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path, metavar="TREEBANK.json")
    parser.add_argument("-o", "--output", type=Path, default=Path("paper.png"))
    arguments = parser.parse_args()
    treebanks = {path.stem: json.loads(path.read_text()) for path in arguments.results}
    figure, axes = plt.subplots(figsize=(7, 4.2), layout="constrained")
    for name, results in treebanks.items():
        percentage = results[REFERENCE]["non_projective_arcs"]
        print(f"### {name}: {percentage:.1f}% of arcs non-projective\n\n{format_report(results)}\n")
        for color, (system, x_offset) in enumerate({"single-best": -0.05, "factored": 0.05}.items()):
            gain, (low, high) = results[system]["uas"] - results[REFERENCE]["uas"], results[system]["gain_interval"]
            label = system if name == next(iter(treebanks)) else None
            axes.errorbar(
                percentage + x_offset, gain, [[gain - low], [high - gain]], fmt=f"oC{color}", capsize=3, label=label
            )
        max_upper_bound = max(results[system]["gain_interval"][1] for system in ("single-best", "factored"))
        axes.text(percentage, max_upper_bound + 0.15, name, rotation=90, ha="center", va="bottom", fontsize=8)
    axes.axhline(0, color="grey", linewidth=0.8)
    axes.set(
        xlabel="non-projective arcs in the test split, %", ylabel="UAS with Tarjan, less UAS with Eisner (mcd2005)"
    )
    axes.set_ylim(top=axes.get_ylim()[1] + 2.5)
    axes.legend(frameon=False, loc="upper left")
    figure.savefig(arguments.output, dpi=110)


if __name__ == "__main__":
    main()
