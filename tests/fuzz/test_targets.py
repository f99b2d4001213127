"""A brief seeded run of each fuzz target, and checks of the reference that decides which inputs are valid."""

import numpy as np
import pytest
import targets
import validity
from oracle import enumerate_allowed_trees, root_modes, sibling_parts

from mst_fast.parser import ModelError

pytestmark = pytest.mark.filterwarnings("ignore:.*the model does not know:UserWarning")


@pytest.mark.parametrize("target", targets.SEEDS)
def test_mutated_seeds_are_accepted_or_raise_documented_errors(target):
    rng = np.random.default_rng(0)
    for _ in range(300):
        data = bytearray(targets.SEEDS[target])
        for offset in rng.integers(len(data) - 9, size=rng.integers(1, 4)):
            data[offset : offset + rng.integers(3)] = [rng.integers(256), rng.choice(data)][: rng.integers(3)]
        target(bytes(data))


@pytest.mark.parametrize("target", [targets.decoders, targets.derivatives, targets.graphs])
def test_mixed_masks_and_forbidden_arcs_are_accepted_or_raise_documented_errors(target):
    """Byte mutations seldom put more than one special value into a matrix."""
    rng = np.random.default_rng(0)
    for _ in range(200):
        byte_values = [*rng.integers(2, len(targets.SPECIAL_VALUES), rng.integers(5)), *rng.integers(48, 256, 4)]
        target(bytes([rng.integers(10), rng.integers(256), *rng.choice(byte_values, rng.integers(1, 100))]))


def test_a_model_whose_tag_lacks_fields_is_rejected():
    header = targets.SEEDS[targets.loader]
    assert b'"NUM\\t\\tNumType=Card"' in header
    with pytest.raises(ModelError, match="the tag 'NUM' does not have 3 tab-separated fields"):
        targets.load_with_header(header.replace(b'"NUM\\t\\tNumType=Card"', b'"NUM"'))


def test_expect_errors_rejects_other_errors_and_missing_ones():
    with pytest.raises(ValueError, match="unexpected"), targets.expect_errors([targets.NON_FINITE]):
        raise ValueError("unexpected")
    with pytest.raises(AssertionError, match="invalid input was accepted"), targets.expect_errors([targets.NO_TREE]):
        pass


@root_modes
def test_feasibility_reference_matches_enumeration(single_root):
    rng = np.random.default_rng(0)
    for node_count in rng.integers(2, 6, 200):
        allowed = (rng.random((node_count,) * 2) < 0.5) & validity.get_used_arcs(node_count)
        allowed_siblings = rng.random((node_count,) * 3) < 0.5
        scores = np.where(allowed, 0, -np.inf)
        assert validity.has_tree(allowed, single_root) == bool(len(enumerate_allowed_trees(scores, single_root, False)))
        projective_trees = enumerate_allowed_trees(scores, single_root, True).tolist()
        assert validity.has_projective_tree(allowed, single_root) == bool(projective_trees)
        expected = any(all(allowed_siblings[part] for part in sibling_parts(heads)) for heads in projective_trees)
        assert validity.has_projective_tree(allowed, single_root, allowed_siblings) == expected
