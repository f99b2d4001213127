"""Convert the caller's input to arrays that the kernels can read, never rounding a value silently."""

import numbers
import sys
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mst_fast._untraced import untraced

EXACT_INTEGER_LIMIT = 2**53  # float64 represents every integer of smaller magnitude exactly
_SEQUENCE_TYPES = (list, tuple, deque)


def is_batch(value: object, rank: int) -> bool:
    """Return whether `value` is a list of sentences, rather than one sentence of `rank` axes as nested lists."""
    if not isinstance(value, _SEQUENCE_TYPES):
        return False
    item: Any = value
    depth = 0
    while isinstance(item, _SEQUENCE_TYPES) and item and depth <= rank:
        item = item[0]
        depth += 1
    inner_ndim = 1 if isinstance(item, _SEQUENCE_TYPES) else getattr(item, "ndim", 0)
    return not value or depth + inner_ndim > rank


def convert_tensors(value: Any) -> Any:
    """Convert a PyTorch tensor, or each in a list, to an array. A float32 or float64 CPU tensor is not copied."""
    if isinstance(value, _SEQUENCE_TYPES):
        return [convert_tensors(item) for item in value]
    if not _is_tensor(value):
        return value
    if _is_narrow_float(value):  # NumPy has no bfloat16, and is slow with float16
        value = value.detach().float()
    return value.numpy(force=True)


def _is_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def _is_narrow_float(tensor: Any) -> bool:
    return bool(tensor.element_size() < 4 and tensor.is_floating_point())


def as_array_or_tensor(value: Any, name: str) -> Any:
    """Return `value` as an array of any dtype, possibly masked. A tensor that would need a copy stays a tensor."""
    if _is_tensor(value):
        return value.numpy(force=True) if value.is_cpu and not _is_narrow_float(value) else value
    if isinstance(value, _SEQUENCE_TYPES):
        return _convert_lists(list(value), name)
    array = np.asanyarray(value)
    if array.dtype == object and not array.ndim:
        raise ValueError(f"{name} must be an array of real numbers, not {type(value).__name__}")
    return array


@untraced
def _convert_lists(value: Any, name: str) -> NDArray[Any]:
    """Convert nested lists to an array, preserving masks and integers that float64 would round."""
    if "numpy.ma" in sys.modules and _contains_masked_array(value):  # np.asarray would drop them
        data = _convert_lists(_map_nested(_strip_mask, value), name)
        return np.ma.MaskedArray(data, np.array(_map_nested(np.ma.getmaskarray, value)))
    array = convert_unmasked_lists(value, name)
    if array.dtype == np.float64 and _may_be_rounded(array):  # integers among floats have been converted
        return np.array(value, object)
    return array


@untraced
def convert_unmasked_lists(value: Any, name: str) -> NDArray[Any]:
    """Convert nested lists without masks to an array. `name` is the parameter named in the error for ragged rows."""
    try:
        return np.asarray(value)
    except ValueError:
        raise ValueError(f"{name} must be rectangular, but its rows differ in length") from None


def _contains_masked_array(items: Any) -> bool:
    item_types = set(map(type, items))
    if any(issubclass(item_type, np.ma.MaskedArray) for item_type in item_types):
        return True
    is_nested = any(issubclass(item_type, _SEQUENCE_TYPES) for item_type in item_types)
    return is_nested and any(_contains_masked_array(item) for item in items if isinstance(item, _SEQUENCE_TYPES))


def _map_nested(function: Callable[[Any], Any], value: Any) -> Any:
    return [_map_nested(function, item) for item in value] if isinstance(value, _SEQUENCE_TYPES) else function(value)


def _strip_mask(item: Any) -> Any:
    if item is np.ma.masked:
        return 0
    return item.data if isinstance(item, np.ma.MaskedArray) else item


def _may_be_rounded(floats: NDArray[Any]) -> bool:
    magnitudes = np.abs(floats)
    return bool(((magnitudes >= EXACT_INTEGER_LIMIT) & (magnitudes <= 2.0**64)).any())


@untraced
def as_index_array(value: Any, name: str) -> NDArray[np.int64]:
    """Convert `value` to a new int64 array, in which masked elements are -1."""
    value = convert_tensors(as_array_or_tensor(value, name))
    array = np.asarray(value)
    if array.size and array.dtype.kind not in "iu":
        raise ValueError(f"{name} must be integers, not {array.dtype}")
    if array.dtype == np.uint64:
        array = np.minimum(array, np.uint64(np.iinfo(np.int64).max))  # the maximum would wrap around to -1
    return _fill_masked(value, array.astype(np.int64, order="C"), -1)


@untraced
def as_scores(value: Any, name: str, *, wide: bool = False, missing: float = -np.inf) -> NDArray[Any]:
    """Convert `value` to a float array, in which masked elements are `missing`.

    `wide` converts small integer types to float64 instead of float32. A number that float64 cannot represent exactly
    becomes `-missing`, the opposite infinity, which is an error only where it is used.
    """
    value = convert_tensors(as_array_or_tensor(value, name))
    array = np.asarray(value)
    if array.dtype == object:
        if not all(issubclass(item_type, numbers.Real) for item_type in set(map(type, array.flat))):
            raise ValueError(f"{name} must be an array of real numbers, not of other objects")
        scores = np.array([_convert_to_exact_float(number, -missing) for number in array.flat]).reshape(array.shape)
    elif not np.can_cast(array.dtype, np.float64, "same_kind"):
        raise ValueError(f"{name} must be an array of real numbers, not of {array.dtype}")
    elif np.can_cast(array.dtype, np.float32) and not (wide and array.dtype.kind in "biu"):
        scores = np.require(array, np.float32, "A")
    else:
        scores = _convert_to_float64(array, -missing)
    return _fill_masked(value, scores, missing)


def _convert_to_exact_float(number: Any, inexact_value: float) -> float:
    number = int(number) if isinstance(number, numbers.Integral) else number  # NumPy ints compare as floats
    try:
        rounded = float(number)
    except OverflowError:
        return inexact_value
    return rounded if rounded == number or rounded != rounded else inexact_value


def _convert_to_float64(array: NDArray[Any], inexact_value: float) -> NDArray[np.float64]:
    """Convert `array` to float64, with `inexact_value` for each element that would be rounded."""
    if array.dtype.kind == "f" and array.itemsize > 8:
        with np.errstate(over="ignore", under="ignore"):
            doubles = array.astype(np.float64)
        return np.where((doubles == array) | np.isnan(doubles), doubles, inexact_value)
    doubles = np.require(array, np.float64, "A")
    if array.dtype.kind in "iu" and max(int(array.max(initial=0)), -int(array.min(initial=0))) > EXACT_INTEGER_LIMIT:
        in_range = doubles < float(np.iinfo(array.dtype).max)  # the bound rounds up, out of the dtype's range
        return np.where(
            in_range & (np.where(in_range, doubles, 0).astype(array.dtype) == array), doubles, inexact_value
        )
    return doubles


def _fill_masked(value: Any, array: NDArray[Any], missing: float) -> NDArray[Any]:
    if not hasattr(value, "filled"):
        return array
    return np.ascontiguousarray(np.where(value.mask, array.dtype.type(missing), array))
