"""Trains edit-script classifiers, which map words to lemmas or multiword tokens to words."""

import operator
import re
from collections import Counter
from dataclasses import replace
from difflib import SequenceMatcher
from functools import partial
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from mst_fast._kernels.edit_scripts.classifier import EditExamples
from mst_fast._kernels.edit_scripts.scripts import MAX_AFFIX_LENGTH, CaseMode, Scripts, lowered
from mst_fast._kernels.linear.lexicon import Lexicon
from mst_fast._kernels.linear.mira import Mira
from mst_fast.parser.model.components import EditModel, Script, TemplateTexts
from mst_fast.parser.training.epoch_loop import EpochRunner, ExampleIndices, compute_table_bits
from mst_fast.parser.training.frequencies import count_pairs, find_mode_indices
from mst_fast.parser.training.privacy import Origin, find_private_items

EPOCHS = 3
_EMPTY_AFFIXES = "", "", "", ""


class EditTrainer:
    """Derives the edit script from each form to its result, and trains classifiers over those scripts."""

    def __init__(
        self, forms: list[str], results: list[str | None], origins: list[Origin], case_modes: tuple[CaseMode, ...]
    ) -> None:
        """Derive the scripts, each with the first of `case_modes` that produces the result.

        A word is excluded from training if its result is None or its script contains private text.
        """
        pairs = list(zip(forms, results))
        pair_scripts = {pair: _derive_script(*pair, case_modes) for pair in dict.fromkeys(pairs)}
        word_scripts = [pair_scripts[pair] for pair in pairs]
        occurrences = ((script, origin) for script, origin in zip(word_scripts, origins) if script)
        private_scripts = find_private_items(occurrences, lambda script, _: _contains_text(script))
        counts = Counter(script for script in pair_scripts.values() if script and script not in private_scripts)
        self.scripts = [script for script, _ in counts.most_common()]
        indices = {script: index for index, script in enumerate(self.scripts)}
        self.script_indices = np.array([indices.get(script, -1) if script else -1 for script in word_scripts], np.intc)
        self.code_points = np.frombuffer(f"{''.join(forms)}\0".encode("utf-32-le"), "<u4").astype(np.uint32)
        self.starts = np.cumsum([0, *map(len, forms)], dtype=np.int64)

    def train(
        self,
        attributes: NDArray[np.uint32],
        words: ExampleIndices,
        templates: TemplateTexts,
        epoch_runner: EpochRunner,
        *,
        by_type: bool,
        max_short_stem: int = 0,
    ) -> EditModel:
        """Train a classifier on the word indices `words`.

        If `by_type`, store the most frequent script of each seen (form, tag) pair, and train on one occurrence of each.
        """
        words = words[self.script_indices[words] >= 0]
        mira = Mira(compute_table_bits(4 * len(words), 20), caution=1)
        empty = Lexicon([], [])
        edit_model = EditModel(templates, self.scripts, empty, empty, empty, mira.weights, empty, max_short_stem)
        suffix_keys, result_keys, settled_keys, ending_keys = self._make_examples(edit_model, attributes).keys(words)
        if max_short_stem:
            ending_keys = np.unique(ending_keys[ending_keys != 0])
            edit_model = replace(edit_model, stem_endings=Lexicon(ending_keys, np.ones_like(ending_keys)))
        if by_type:
            selected = find_mode_indices(settled_keys, self.script_indices[words])
            words, suffix_keys, result_keys = words[selected], suffix_keys[selected], result_keys[selected]
            edit_model = replace(edit_model, settled=Lexicon(settled_keys[selected], self.script_indices[words] + 1))
        keys, scripts, _ = count_pairs(suffix_keys, self.script_indices[words])
        edit_model = replace(
            edit_model, by_suffix=Lexicon(keys, scripts), results=Lexicon(*np.unique(result_keys, return_counts=True))
        )
        epoch_runner.run_epochs(
            EPOCHS, partial(self._make_examples(edit_model, attributes).learn, mira), words, "edits"
        )
        return replace(edit_model, weights=mira.averaged())

    def _make_examples(self, edit_model: EditModel, attributes: NDArray[np.uint32]) -> EditExamples:
        return EditExamples(edit_model.settings, attributes, self.code_points, self.starts, self.script_indices)


def _contains_text(script: Script) -> bool:
    """Return whether the script's affixes have anything but punctuation that cannot be part of an address."""
    affixes = script.old_prefix, script.new_prefix, script.old_suffix, script.new_suffix
    return re.search(r"[\w@]", "".join(affixes)) is not None


def _derive_script(form: str, result: str | None, case_modes: tuple[CaseMode, ...]) -> Script | None:
    """Return a script that edits `form` into `result`, preferably one that keeps a stem, or None if there is none."""
    if result is None or not form or max(len(form), len(result)) > MAX_AFFIX_LENGTH:
        return None
    if not result:
        return Script(int(CaseMode.NOTHING), True, *_EMPTY_AFFIXES)
    old, new = lowered(form), lowered(result)
    if result == form == old and case_modes[0] != CaseMode.TITLE:
        return Script(int(case_modes[0]), True, *_EMPTY_AFFIXES)
    old_start, new_start, length = _find_stem(old, new)
    candidates = []
    if length >= min(2, len(old)):
        for target in (new, result):
            affixes = old[:old_start], target[:new_start], old[old_start + length :], target[new_start + length :]
            candidates += [Script(int(case_mode), True, *affixes) for case_mode in case_modes]
    candidates += [Script(int(case_mode), False, "", "", old, new) for case_mode in case_modes]
    candidates.append(Script(int(CaseMode.LOWER), False, "", "", old, result))
    scripts = Scripts(candidates)
    return next(
        (script for index, script in enumerate(candidates) if scripts.apply_to_form(index, form) == result), None
    )


def _find_stem(old: str, new: str) -> tuple[int, int, int]:
    """Return the start in `old`, the start in `new` and the length of their common stem.

    The stem is the common prefix if that covers half of the shorter string, and otherwise the longest common substring.
    """
    prefix_length = sum(takewhile(bool, map(operator.eq, old, new, strict=False)))
    if 2 * prefix_length >= min(len(old), len(new)):
        return 0, 0, prefix_length
    return SequenceMatcher(None, old, new, autojunk=False).find_longest_match()
