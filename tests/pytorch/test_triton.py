"""What is particular to the Triton backend and needs no GPU: selection, tiling, precision limits and compilation."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from backend_cases import (
    CPU,
    HAS_TRITON,
    TRITON,
    TreeCRF,
    evaluate_quantity,
    families,
    list_quantities,
    make_crf,
    make_leaves,
    make_scores,
    needs_triton,
    torch,
)

selection = pytest.importorskip("mst_fast.torch.backends.selection")
COMPILER_ENVIRONMENT = {**os.environ, "TRITON_INTERPRET": "0"}


@needs_triton
@families
def test_sentences_larger_than_a_tile(family, monkeypatch):
    launch = selection.import_triton_backend()
    monkeypatch.setattr(launch, "SIZE_CLASSES", [launch.SizeClass(8, 2, 512, 1)])
    scores = make_scores(family, [6])
    arguments = family, scores, scores, [6]
    actual, expected = (
        evaluate_quantity(list_quantities(None)["entropy"], target, *arguments, validate_args=False)
        for target in (TRITON, CPU)
    )
    torch.testing.assert_close(actual, expected, atol=1e-5, rtol=0)


@needs_triton
@families
def test_an_inaccurate_sentence_is_nan_without_validation(family):
    scores = make_scores(family, [3, 3])
    scores[0][1, :, 0] = -1e30
    crf = make_crf(TRITON, family, make_leaves(scores, TRITON.device), [3, 3], validate_args=False)
    assert crf.log_partition.isnan().tolist() == [False, True]


@needs_triton
@pytest.mark.parametrize(
    ("size", "dtype", "message"),
    [(258, torch.float32, "at most 256 words, padding included; got 257"), (3, torch.long, "got torch.int64")],
)
def test_an_unsupported_input_raises_unless_the_backend_is_auto(size, dtype, message):
    scores = torch.zeros(size, size, dtype=dtype, device=TRITON.device)
    with pytest.raises(ValueError, match=message):
        TreeCRF(scores, 2, backend="triton").entropy()
    assert TreeCRF(scores, 2).log_partition.exp().item() == pytest.approx(2)


def test_an_unknown_backend_raises():
    with pytest.raises(ValueError, match="backend must be .*; got 'cuda'"):
        TreeCRF(torch.zeros(2, 2), backend="cuda")


def test_auto_chooses_the_cpu_backend_on_a_gpu_without_triton(monkeypatch):
    def fail_to_import():
        raise ModuleNotFoundError("No module named 'triton'")

    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (9, 0))
    monkeypatch.setattr(selection, "import_triton_backend", fail_to_import)
    assert not selection._is_triton_preferred.__wrapped__(torch.device("cuda"))


@pytest.mark.skipif(not HAS_TRITON, reason="needs Triton")
def test_cpu_tensors_need_the_interpreter_and_auto_does_not_import_triton():
    program = """if True:
        import sys, torch, mst_fast.torch
        mst_fast.torch.log_partition(torch.zeros(3, 3))
        print("mst_fast.torch.backends.triton" in sys.modules)
        mst_fast.torch.log_partition(torch.zeros(3, 3), backend="triton")
    """
    result = subprocess.run([sys.executable, "-c", program], env=COMPILER_ENVIRONMENT, capture_output=True, text=True)
    assert result.stdout == "False\n"
    assert "needs CUDA tensors, or CPU tensors under TRITON_INTERPRET=1; got device cpu" in result.stderr


@pytest.mark.skipif(not HAS_TRITON, reason="needs Triton")
@pytest.mark.parametrize("capability", [80, 90])
def test_every_kernel_compiles_once_per_size_class(capability):
    command = [sys.executable, Path(__file__).with_name("compile_kernels.py"), str(capability)]
    report = json.loads(subprocess.check_output(command, env=COMPILER_ENVIRONMENT))
    assert len(report["cubin_sizes"]) == 14
    assert min(report["cubin_sizes"].values()) > 0
    assert report["variant_count"] == 1
