"""Compiles every Triton kernel for the compute capability in `sys.argv[1]`, without a GPU, and prints a JSON report.

It is a program of its own because Triton chooses between its compiler and its interpreter once per process.
"""

import itertools
import json
import sys

import torch
import triton
from triton.backends.compiler import GPUTarget

from mst_fast.torch.backends.batch import Batch, Options
from mst_fast.torch.backends.triton import kernel, launch


class OfflineDriver:
    """Provides as much of Triton's driver as compilation needs."""

    def __init__(self, capability):
        self.target = GPUTarget("cuda", capability, 32)

    def get_current_target(self):
        return self.target

    def get_current_device(self):
        return 0

    def get_current_stream(self, device):
        return 0


class CompilingKernel:
    """Replaces the kernel, and compiles what each launch would run."""

    def __init__(self, function):
        self.function = function
        self.compiled = []

    def __getitem__(self, grid):
        return lambda *args, **options: self.compiled.append(self.function.warmup(*args, grid=grid, **options))


def make_batch(family, node_count, dtype):
    siblings = torch.empty((2, *[node_count] * 3), dtype=dtype) if family == "siblings" else None
    batch = Batch(torch.empty((2, node_count, node_count), dtype=dtype), siblings, None, None)
    return batch, Options(family != "nonprojective", True, False, "triton", None)


OPERATIONS = {
    "log_partition": lambda batch, options: launch.compute_log_partition(batch, options, True),
    "entropy": lambda batch, options: launch.compute_entropy(batch, options, True),
    "kl": lambda batch, options: launch.compute_kl_divergence(batch, options, *batch, *options[:2], True, True),
    "hessian": lambda batch, options: launch.multiply_hessian(batch, options, *batch[:2]),
    "decode": launch.decode,
}


def list_cases():
    """Pair each operation with each family. The size classes and dtypes take turns, and so occur with each of those."""
    node_counts = [size_class.node_capacity // 2 + 1 for size_class in launch.SIZE_CLASSES]
    dtypes = [torch.float32, torch.bfloat16, torch.float64, torch.float16]
    pairs = itertools.product(enumerate(OPERATIONS), enumerate(["nonprojective", "projective", "siblings"]))
    for (operation_index, operation), (family_index, family) in pairs:
        turn = operation_index + family_index
        if (operation, family) != ("decode", "nonprojective"):
            yield operation, family, node_counts[turn % len(node_counts)], dtypes[turn % len(dtypes)]


def call_with_run_time_variations():
    """Make calls that must all share one compiled kernel."""
    for node_count, single_root, with_gradient in itertools.product([1, 2, 16, 17, 32], [True, False], [True, False]):
        batch, options = make_batch("nonprojective", node_count, torch.float32)
        options = options._replace(single_root=single_root, validate=with_gradient)
        heads = torch.empty((2, node_count), dtype=torch.long)
        launch.compute_log_partition(batch, options, with_gradient)
        batch = Batch(batch.scores.mT[1:], None, heads[1:, 0], heads[1:])
        launch.compute_log_probability(batch, options, heads[1:], single_root, with_gradient)


def main():
    triton.runtime.driver.set_active(OfflineDriver(int(sys.argv[1])))
    recorder = kernel.process_sentences = CompilingKernel(kernel.process_sentences)
    cubin_sizes = {}
    for operation, family, node_count, dtype in list_cases():
        OPERATIONS[operation](*make_batch(family, node_count, dtype))
        cubin_sizes[f"{operation} {family}"] = len(recorder.compiled[-1].asm["cubin"])
    recorder.compiled.clear()
    call_with_run_time_variations()
    variant_count = len({compiled.hash for compiled in recorder.compiled})
    print(json.dumps({"cubin_sizes": cubin_sizes, "variant_count": variant_count}))


if __name__ == "__main__":
    main()
