"""Instruction sets, threads, fork, signals and memory."""

import hashlib
import os
import sys
import sysconfig
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path

import numpy as np
import oracle
import pytest
from numpy._core._multiarray_umath import __cpu_features__
from oracle import run_python
from support import inputs

import mst_fast
from mst_fast import decode
from mst_fast._kernels.bindings import expectations
from mst_fast._thread_pool import run_in_order
from mst_fast.parser import Parser

requires_posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX")
# AddressSanitizer reserves terabytes of address space and quarantines freed memory.
requires_memory_measurement = pytest.mark.skipif(
    sys.platform != "linux" or "ASAN_OPTIONS" in os.environ, reason="needs plain Linux"
)
INSTRUCTION_SETS = ["baseline", "avx2", "avx512"]
FUNCTIONS = [mst_fast.tarjan, mst_fast.chu_liu_edmonds, mst_fast.eisner]
for function in (decode, mst_fast.marginals, mst_fast.entropy, partial(mst_fast.k_best, k=4)):
    FUNCTIONS += [function, partial(function, projective=True)]
FUNCTIONS += [partial(mst_fast.sample, size=4, rng=0, projective=projective) for projective in (False, True)]


def fingerprint(workers=1):
    rng = np.random.default_rng(0)
    generators = [oracle.SCORE_GENERATORS[name] for name in ("ties", "normal", "symmetric", "mask-1e30")]
    matrices = [
        generate(rng, (node_count, node_count))
        for node_count in [*range(1, 36), 63, 64, 65, 140]
        for generate in generators
    ]
    matrices += [matrix.T for matrix in matrices[::3]] + [matrix * np.float64(300) for matrix in matrices[:80]]
    digest = hashlib.sha256()
    for function in FUNCTIONS:
        for result in function(matrices, workers=workers):
            digest.update(np.asarray(result[0] if isinstance(result, tuple) else result).tobytes())
    subset = [matrix for matrix in matrices if len(matrix) < 66][::3]
    for axes in [(0, 1, 2), (2, 1, 0)]:
        labeled = [generators[0](rng, (*matrix.shape, 19)) + matrix[..., None] for matrix in subset]
        labeled = [scores.transpose(axes).copy().transpose(axes) for scores in labeled]
        siblings = [generators[len(matrix) % 4](rng, (len(matrix),) * 3).transpose(axes) for matrix in subset]
        heads, labels = mst_fast.decode_labeled(labeled, root_label=2, workers=workers)
        digest.update(np.concatenate([*heads, *labels, *mst_fast.eisner_siblings(subset, siblings, workers=workers)]))
    for siblings_and_projective in [(None, False), (None, True), (siblings, True)]:
        values, gradients = expectations.entropies(
            subset, siblings_and_projective[0], None, None, siblings_and_projective[1], True, workers, True
        )
        digest.update(b"".join(array.tobytes() for group in [[values], *gradients] for array in group))
    return digest.hexdigest()


def parser_fingerprint(train_file):
    digest = hashlib.sha256()
    for options in ({}, {"decoder": "eisner", "learner": "k-best", "order": 1}, {"features": "paper"}):
        parser = Parser.train(train_file, epochs=3, **options)
        digest.update(parser.model.arcs.array.tobytes() + parser.model.labeler.array.tobytes())
        digest.update("".join(map(str, parser.parse(train_file, confidence=True))).encode())
    return digest.hexdigest()


def list_supported_instruction_sets():
    """Return the supported instruction sets in ascending order, using NumPy's independent CPU feature detection."""
    required = {"baseline": [], "avx2": ["AVX2"], "avx512": ["AVX512VL", "AVX512DQ", "AVX512BW"]}
    return [name for name, features in required.items() if all(map(__cpu_features__.get, features))]


@pytest.mark.parametrize("limit", ["", *INSTRUCTION_SETS])
def test_dispatch_selects_the_highest_supported_instruction_set(limit):
    allowed = INSTRUCTION_SETS[: INSTRUCTION_SETS.index(limit) + 1] if limit else INSTRUCTION_SETS
    expected = [name for name in list_supported_instruction_sets() if name in allowed][-1]
    code = "import sys, mst_fast; print(mst_fast.instruction_set, *[name for name in sys.modules if '.loops_' in name])"
    assert run_python(code, MST_FAST_ISA=limit).split() == [expected, f"mst_fast._kernels.simd.loops_{expected}"]


@pytest.mark.parametrize("name", INSTRUCTION_SETS)
def test_results_are_bitwise_identical_across_instruction_sets(name, train_file):
    if name not in list_supported_instruction_sets():
        pytest.skip(f"this processor has no {name}")
    code = "from test_runtime import *; "
    code += f"print(mst_fast.instruction_set, fingerprint(), parser_fingerprint({str(train_file)!r}))"
    assert run_python(code, MST_FAST_ISA=name).split() == [name, fingerprint(), parser_fingerprint(train_file)]


@pytest.mark.parametrize("name", ["baseline", "avx2"])
def test_lower_instruction_sets_pass_input_tests(name):
    tests = [str(Path(__file__).with_name("test_inputs.py")), "-q", "-p", "no:cacheprovider"]
    assert "passed" in run_python(f"import pytest; raise SystemExit(pytest.main({tests}))", MST_FAST_ISA=name)


def test_unknown_instruction_set_raises():
    with pytest.raises(AssertionError, match="MST_FAST_ISA is 'mmx'"):
        run_python("import mst_fast", MST_FAST_ISA="mmx")


def test_workers_and_concurrent_callers_agree():
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(fingerprint, [1, 2, 5, -1])) == {fingerprint()}


def test_workers_report_the_first_invalid_sentence():
    scores = np.array(inputs.uniform(60, 3000))
    scores[[1700, 1701, 2900], 3, 4] = np.nan
    with pytest.raises(ValueError, match="sentence 1700: "):
        decode(scores, workers=4)


def test_cancelled_attribute_on_calling_thread_is_ignored():
    def decode_in_thread():
        threading.current_thread().cancelled = True
        return mst_fast.eisner(inputs.uniform(600, 2), workers=2)

    with ThreadPoolExecutor(1) as pool:
        assert mst_fast.is_projective(pool.submit(decode_in_thread).result()).all()


@pytest.mark.parametrize("workers", [1, 2, 5])
@pytest.mark.parametrize("failing", ["nothing", "items", "work", "deliver"])
def test_run_in_order_matches_sequential_execution(workers, failing):
    delivered, max_lookahead = [], [0]

    def run_stage(stage, item):
        if item >= 70 and stage == failing or (item == 75 and failing != "nothing"):
            raise LookupError(stage, item)
        return item

    def generate_items():
        for item in range(100):
            max_lookahead[0] = max(max_lookahead[0], item - len(delivered))
            yield run_stage("items", item)

    def process_item(item):
        time.sleep(item % 3 / 2000)
        return run_stage("work", item)

    with nullcontext() if failing == "nothing" else pytest.raises(LookupError, match=f"'{failing}', 70"):
        run_in_order(process_item, generate_items(), workers, lambda item: delivered.append(run_stage("deliver", item)))
    assert delivered == list(range(100 if failing == "nothing" else 70))
    assert max_lookahead[0] <= 3 * workers


@requires_posix
def test_thread_pool_runs_after_fork():
    code = """
import os, test_runtime
expected = test_runtime.fingerprint(2)
if os.fork() == 0:
    os._exit(test_runtime.fingerprint(2) != expected)
print(os.wait()[1])"""
    assert run_python(code) == "0"


@requires_posix
@pytest.mark.parametrize(
    ("function", "scores"),
    [
        ("tarjan(scores)", "np.broadcast_to(np.float32(0), (50, 30_000, 30_000))"),
        ("chu_liu_edmonds(scores)", "inputs.nested(4000) * 50"),
        ("eisner(scores, workers=2)", "inputs.uniform(4000, 1) * 50"),
        ("marginals(scores, projective=True)", "inputs.uniform(2000, 1) * 50"),
        ("entropy(scores)", "inputs.uniform(2500, 1) * 50"),
        ("k_best(scores, 300_000)", "inputs.uniform(300, 1) * 50"),
        ("arborescence(scores)", "np.broadcast_to(np.arange(100_000.0)[:, None], (100_000, 100_000))"),
    ],
)
def test_ctrl_c_stops_a_long_call_promptly(function, scores):
    """The timer and the latency are in CPU time, so other processes cannot affect them."""
    delay, max_latency = 0.3, 0.5
    code = f"""
import mst_fast, numpy as np, signal, threading, time
from support import inputs
scores = {scores}
signal.signal(signal.SIGPROF, signal.default_int_handler)
start = time.process_time()
signal.setitimer(signal.ITIMER_PROF, {delay})
try:
    mst_fast.{function}
except KeyboardInterrupt:
    print(time.process_time() - start, threading.active_count(), mst_fast.decode(np.zeros((2, 2))))"""
    cpu_seconds, state = run_python(code, OPENBLAS_NUM_THREADS="1").split(maxsplit=1)
    assert state == "1 [-1  0]"
    assert float(cpu_seconds) - delay < max_latency


@requires_memory_measurement
def test_a_failed_allocation_raises_memory_error():
    code = """
import resource, mst_fast, numpy as np
resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
try:
    mst_fast.eisner(np.broadcast_to(np.float32(0), (9000, 9000)))
except MemoryError:
    print(mst_fast.eisner(np.zeros((2, 2))))"""
    assert run_python(code, OPENBLAS_NUM_THREADS="1") == "[-1  0]"


MEMORY_PREAMBLE = """
import re, numpy as np, mst_fast
def megabytes(key):
    return int(re.search(key + r":\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1000
"""


@requires_memory_measurement
def test_tarjan_needs_less_memory_than_its_input():
    code = """
points = (np.arange(4001) // 2 * 10 + np.arange(4001) % 2).astype(np.float32)  # every word is in a pair
scores = np.subtract.outer(points, points)
np.negative(np.abs(scores, out=scores), out=scores)
before = megabytes("VmRSS")
assert mst_fast.is_tree(mst_fast.decode(scores))
print((megabytes("VmHWM") - before) * 1e6 / scores.nbytes)"""
    assert float(run_python(MEMORY_PREAMBLE + code)) < 1


@requires_memory_measurement
@pytest.mark.parametrize("dtype", ["int32", "float32", "float16"])
def test_a_dense_graph_needs_less_than_half_the_memory_of_float32(dtype):
    code = f"""
points = (np.arange(4000) + np.arange(4000) // 4 * 3 + np.arange(4000) // 500 * 4000).astype("{dtype}")
weights = np.subtract.outer(points, points)
np.abs(weights, out=weights)
before = megabytes("VmRSS")
assert (mst_fast.arborescence(weights) < 0).sum() == 1
print((megabytes("VmHWM") - before) * 1e6 / (4 * weights.size))"""
    assert float(run_python(MEMORY_PREAMBLE + code)) < 0.5


@requires_memory_measurement
def test_at_most_256_megabytes_are_retained_between_calls():
    code = """
scores = np.broadcast_to(np.random.default_rng(0).normal(size=(591, 591)), (32, 591, 591))
before = megabytes("VmRSS")
for function in (mst_fast.entropy, mst_fast.eisner, lambda *a, **k: mst_fast.k_best(*a, 2, **k)):
    function(scores, workers=32)
    print(megabytes("VmRSS") - before)"""
    assert max(map(float, run_python(MEMORY_PREAMBLE + code).split())) < 256


@requires_memory_measurement
def test_a_million_calls_do_not_leak_memory():
    code = """
import resource, numpy as np, mst_fast, test_runtime
good, bad, treeless = np.ones((4, 4)), np.full((4, 4), np.nan), np.full((4, 4), -np.inf)
def calls(rounds):
    for turn in range(rounds):
        for _ in range(900):
            mst_fast.decode(good)
        for function in test_runtime.FUNCTIONS:
            for scores in (good, [good, good], good[None], bad, treeless, [good, good[1:]], "text", good.tolist()):
                try:
                    function(scores)
                except ValueError:
                    pass
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(-calls(50) + calls(1000))"""
    assert int(run_python(code)) < 2000  # kilobytes


def test_concurrent_modification_of_scores_does_not_crash():
    rng = np.random.default_rng(0)
    scores, siblings, stop = rng.normal(size=(40, 24, 24)), np.zeros((40, 24, 24, 24)), threading.Event()
    original = scores.copy()

    def overwrite_scores():
        while not stop.is_set():
            for value in (np.nan, np.inf, -np.inf, 1e308, -1e308):
                np.copyto(scores, value, where=rng.random(scores.shape) < rng.choice([0.001, 0.5]))
                np.copyto(scores, original)

    writer = threading.Thread(target=overwrite_scores)
    writer.start()
    try:
        for function in [*FUNCTIONS, partial(mst_fast.eisner_siblings, siblings=siblings)] * 30:
            with suppress(ValueError):
                function(scores)
    finally:
        stop.set()
        writer.join()
    assert mst_fast.is_tree(decode(scores)).all()


def test_import_does_not_load_optional_packages_or_parser():
    code = "import sys, mst_fast; print({'scipy', 'torch', 'tqdm', 'mst_fast.parser'} & set(sys.modules))"
    assert run_python(code) == "set()"


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="needs a free-threaded Python")
def test_import_does_not_enable_the_gil():
    assert run_python("import sys, mst_fast.parser.cli, mst_fast.capi; print(sys._is_gil_enabled())") == "False"


def test_workspace_pools_are_thread_safe():
    """Small calls mostly acquire and release a workspace; large calls make the pools evict their workspaces."""
    rng = np.random.default_rng(0)
    matrices = [rng.normal(size=(node_count, node_count)) for node_count in (3, 4, 6, 9)]
    functions = [decode, mst_fast.eisner, mst_fast.log_partition]
    calls = [(function, scores, function(scores)) for function in functions for scores in matrices]
    large = np.zeros((1800, 1800), np.float32)

    def run_calls(thread_index):
        for _ in range(3 if thread_index < 2 else 0):
            mst_fast.k_best(large, 2)
        return all(np.array_equal(function(scores), expected) for function, scores, expected in calls * 500)

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(run_calls, range(8)))
