"""Read an Arm disassembly from stdin, and fail unless most of each hot kernel's arithmetic is SIMD instructions."""

import re
import sys

HOT_KERNELS = ["row_maxima", "merge_rows", "fold_max_plus", "fold_sum_product", "fold_log_sum", "add_rows", "share_out"]
HOT_KERNELS += ["average", "share_out_changes", "multiply_rows", "best_of_sums", "exponentiate"]
FUNCTION_PATTERN = re.compile(r"^\w+ <\w+loops_baseline_(\w+)[.\w]*>:\n((?:.+\n)+)", re.MULTILINE)
ARITHMETIC_PATTERN = re.compile(r"\tf(?:add|sub|mul|div|max|min|cm)\w*\t([vsd])\d")


def main() -> None:
    registers_by_kernel = dict.fromkeys(HOT_KERNELS, "")
    for name, disassembly in FUNCTION_PATTERN.findall(sys.stdin.read()):
        if name in registers_by_kernel:
            registers_by_kernel[name] += "".join(ARITHMETIC_PATTERN.findall(disassembly))
    for name, register_types in registers_by_kernel.items():
        print(f"{name}: {register_types.count('v')} of {len(register_types)} floating-point instructions are packed")
    if scalar_kernels := [
        name
        for name, register_types in registers_by_kernel.items()
        if 2 * register_types.count("v") <= len(register_types)
    ]:
        raise SystemExit(f"mostly scalar: {', '.join(scalar_kernels)}")


if __name__ == "__main__":
    main()
