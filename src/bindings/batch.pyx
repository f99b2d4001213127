"""The three input forms (one array, a padded array, a list) as a batch of views, one per sentence.

`open_batch` reads only shapes, so that oversized inputs are rejected before `make_readable` converts anything.
"""
from mst_fast._convert import (
    EXACT_INTEGER_LIMIT, as_array_or_tensor, as_index_array, as_scores, convert_unmasked_lists, is_batch,
)

cimport cython
cimport numpy as cnp
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport int64_t, uint16_t
from libc.string cimport memcpy

from mst_fast._kernels.simd.dispatch cimport loops

cnp.import_array()


cdef inline int get_native_dtype(object source) noexcept:
    """Return the NumPy type number of an aligned, native-endian ndarray (not a subclass), or else -1."""
    if cnp.PyArray_CheckExact(source) and cnp.PyArray_ISBEHAVED_RO(<cnp.ndarray>source):
        return cnp.PyArray_TYPE(<cnp.ndarray>source)
    return -1


cdef inline bint is_native_float_array(object source) noexcept:
    return get_native_dtype(source) in (cnp.NPY_FLOAT32, cnp.NPY_FLOAT64)


cdef bint contains_only_exact_numbers(object source, int depth) except -1:
    """Test whether nested lists contain only floats and small integers, whose conversion is exact."""
    if type(source) is not list or depth == 0:
        return type(source) is float or (type(source) is int and -EXACT_INTEGER_LIMIT < source < EXACT_INTEGER_LIMIT)
    for item in <list>source:
        if type(item) is not float and not contains_only_exact_numbers(item, depth - 1):
            return False
    return True


cdef object ensure_shaped(Batch batch, object source):
    if contains_only_exact_numbers(source, batch.rank):
        return convert_unmasked_lists(source, batch.name)
    return as_array_or_tensor(source, batch.name)


cdef cnp.ndarray convert_float16(cnp.ndarray halves):
    """Convert contiguous float16 to float32, ten times as fast as NumPy, which would take longer than decoding."""
    cdef cnp.ndarray floats = cnp.PyArray_SimpleNew(cnp.PyArray_NDIM(halves), cnp.PyArray_DIMS(halves), cnp.NPY_FLOAT32)
    cdef const uint16_t* bits = <const uint16_t*>cnp.PyArray_DATA(halves)
    loops.widen_halves(bits, <float*>cnp.PyArray_DATA(floats), cnp.PyArray_SIZE(halves))
    return floats


cdef cnp.ndarray copy_positions(cnp.ndarray positions):
    """Copy an int64 array. The call overhead of NumPy's copy exceeds the time to decode a sentence."""
    if not cnp.PyArray_IS_C_CONTIGUOUS(positions):
        return cnp.PyArray_Copy(positions)
    cdef int axis_count = cnp.PyArray_NDIM(positions)
    cdef cnp.ndarray copy = cnp.PyArray_SimpleNew(axis_count, cnp.PyArray_DIMS(positions), cnp.NPY_INT64)
    memcpy(cnp.PyArray_DATA(copy), cnp.PyArray_DATA(positions), cnp.PyArray_NBYTES(positions))
    return copy


cdef object convert_array(object source, ContentType content, str name):
    if content == POSITIONS:
        return copy_positions(source) if get_native_dtype(source) == cnp.NPY_INT64 else as_index_array(source, name)
    if is_native_float_array(source):
        return source
    if get_native_dtype(source) == cnp.NPY_FLOAT16 and cnp.PyArray_IS_C_CONTIGUOUS(source):
        return convert_float16(source)
    return as_scores(source, name, wide=content == WIDE_SCORES)


cdef inline int get_axis_count(object item) except -1:
    return cnp.PyArray_NDIM(<cnp.ndarray>item) if cnp.PyArray_Check(item) else len(item.shape)


cdef inline bint fill_view(object item, int first_axis, int rank, View* view) except -1:
    """Fill `view` from `item`, and return whether its axes from `first_axis` on have a sentence's shape.

    For a tensor that has not been converted yet, only the sizes are set.
    """
    cdef cnp.npy_intp[3] sizes = [0, 0, 0]
    cdef cnp.npy_intp* shape = sizes
    cdef int axis
    if get_axis_count(item) != first_axis + rank:
        return False
    if cnp.PyArray_Check(item):
        shape = cnp.PyArray_DIMS(<cnp.ndarray>item) + first_axis
        view.data = cnp.PyArray_BYTES(<cnp.ndarray>item)
        view.is_double = cnp.PyArray_TYPE(<cnp.ndarray>item) == cnp.NPY_FLOAT64
        for axis in range(rank):
            view.strides[axis] = cnp.PyArray_STRIDE(<cnp.ndarray>item, first_axis + axis)
    else:
        for axis in range(rank):
            sizes[axis] = item.shape[first_axis + axis]
    view.node_count = shape[0]
    view.depth = shape[2] if rank == 3 else 1
    return view.node_count > 0 and view.depth > 0 and (rank == 1 or shape[1] == view.node_count)


@cython.final
@cython.no_gc
@cython.freelist(8)
cdef class Batch:
    def __dealloc__(self):
        PyMem_Free(self.views)

    def __getitem__(self, index):
        return self.arrays if self.form == SINGLE else self.arrays[index]

    cdef object get_source_array(self, Py_ssize_t index):
        return self.source if self.form == SINGLE else self.source[index]

    cdef int make_readable(self, ContentType content) except -1:
        """Convert the arrays to `content` where necessary, and update their views."""
        cdef Py_ssize_t index
        if self.is_readable and content != POSITIONS:
            return 0
        if self.form != LIST:
            self.arrays = self.convert_item(self.source, content, &self.first)
            self.sentence_stride = cnp.PyArray_STRIDE(self.arrays, 0)
            return 0
        self.arrays = [None] * self.count
        for index in range(self.count):
            try:
                (<list>self.arrays)[index] = self.convert_item((<list>self.source)[index], content, &self.views[index])
            except ValueError as error:
                raise ValueError(f"sentence {index}: {error}") from None
        return 0

    cdef object convert_item(self, object item, ContentType content, View* view):
        """Return `item` converted to `content`, and point `view` at the result."""
        cdef View previous_view = view[0]
        array = convert_array(item, content, self.name)
        if (
            not fill_view(array, self.form == PADDED, self.rank, view)
            or view.node_count != previous_view.node_count
            or view.depth != previous_view.depth
            or (self.form == PADDED and len(array) != self.count)
        ):
            raise ValueError(f"the shape of {self.name} changed during the call")
        return array


cdef int raise_shape_error(Batch batch, item, bint may_be_batch) except -1:
    expected = ("n+1,", "n+1, n+1", "n+1, n+1, m")[batch.rank - 1]
    padded = f", or (batch, {expected.strip(',')})" if may_be_batch else ""
    raise ValueError(
        f"{batch.name} must have shape ({expected}){padded}, with the root at index 0; got {tuple(item.shape)}"
    )


cdef int initialize_list(Batch batch, list arrays) except -1:
    batch.form = LIST
    batch.count = len(arrays)
    batch.arrays = batch.source = arrays
    batch.views = <View*>PyMem_Malloc(batch.count * sizeof(View))
    if batch.views == NULL:
        raise MemoryError
    return 0


cdef Batch open_list(Batch batch, list items):
    cdef Py_ssize_t index
    initialize_list(batch, items)
    batch.is_readable = True
    for index in range(batch.count):
        try:
            item = items[index]
            if not cnp.PyArray_Check(item):
                item = items[index] = ensure_shaped(batch, item)
            batch.is_readable &= is_native_float_array(item)
            if not fill_view(item, 0, batch.rank, &batch.views[index]):
                raise_shape_error(batch, item, False)
        except ValueError as error:
            raise ValueError(f"sentence {index}: {error}") from None
    return batch


cdef Batch open_batch(object source, int rank, str name):
    """Create a batch from the shapes of `source`, in which one sentence's array has `rank` axes."""
    cdef Batch batch = Batch.__new__(Batch)
    batch.rank = rank
    batch.name = name
    if not cnp.PyArray_Check(source):
        if is_batch(source, rank):
            return open_list(batch, list(source))
        source = ensure_shaped(batch, source)
    batch.arrays = batch.source = source
    batch.is_readable = is_native_float_array(source)
    batch.form = SINGLE
    batch.count = 1
    if get_axis_count(source) == rank + 1:
        batch.form = PADDED
        batch.count = len(source)
        batch.sentence_stride = cnp.PyArray_STRIDE(<cnp.ndarray>source, 0) if batch.is_readable else 0
    if not fill_view(source, batch.form == PADDED, rank, &batch.first):
        raise_shape_error(batch, source, True)
    return batch


cdef inline cnp.ndarray allocate_array(Py_ssize_t count, bint padded, const View* template, int rank, int dtype):
    """Allocate uninitialized heads if `rank` is 1, and otherwise a matrix or cube of zeros."""
    cdef cnp.npy_intp[4] shape = [count, template.node_count, template.node_count, template.node_count]
    cdef int axis_count = rank + 1 if padded else rank
    cdef cnp.npy_intp* sizes = &shape[0] if padded else &shape[1]
    if dtype == TEMPLATE_DTYPE:
        dtype = cnp.NPY_FLOAT64 if template.is_double else cnp.NPY_FLOAT32
    if rank == 1:
        return <cnp.ndarray>cnp.PyArray_SimpleNew(axis_count, sizes, dtype)
    return <cnp.ndarray>cnp.PyArray_ZEROS(axis_count, sizes, dtype, False)


cdef Batch allocate_shared_heads(Batch batch, Batch template, int dtype):
    """Allocate a list's heads as views of one array, since separate allocations would cost as much as decoding."""
    cdef cnp.npy_intp node_count = 0
    cdef Py_ssize_t index
    for index in range(template.count):
        node_count += template.views[index].node_count
    cdef cnp.ndarray base_array = cnp.PyArray_SimpleNew(1, &node_count, dtype)
    cdef char* data = cnp.PyArray_BYTES(base_array)
    cdef cnp.ndarray sentence_array
    for index in range(template.count):
        node_count = template.views[index].node_count
        sentence_array = <cnp.ndarray>cnp.PyArray_SimpleNewFromData(1, &node_count, dtype, data)
        cnp.set_array_base(sentence_array, base_array)
        (<list>batch.arrays)[index] = sentence_array
        batch.views[index].data = data
        batch.views[index].node_count = node_count
        data += node_count * cnp.PyArray_STRIDE(base_array, 0)
    return batch


cdef Batch allocate_batch(Batch template, int rank, int dtype):
    """Allocate an output with the form and sizes of `template`. `dtype` is a NumPy type number or TEMPLATE_DTYPE."""
    cdef Batch batch = Batch.__new__(Batch)
    cdef cnp.ndarray array
    cdef Py_ssize_t index
    if template.form == LIST:
        initialize_list(batch, [None] * template.count)
        if rank == 1:
            return allocate_shared_heads(batch, template, dtype)
        for index in range(template.count):
            array = allocate_array(0, False, &template.views[index], rank, dtype)
            (<list>batch.arrays)[index] = array
            fill_view(array, 0, rank, &batch.views[index])
        return batch
    batch.form = template.form
    batch.count = template.count
    batch.arrays = array = allocate_array(template.count, template.form == PADDED, &template.first, rank, dtype)
    batch.sentence_stride = cnp.PyArray_STRIDE(array, 0)
    fill_view(array, template.form == PADDED, rank, &batch.first)
    return batch


cdef int require_same_layout(Batch batch, Batch template) except -1:
    cdef Py_ssize_t index, node_count, expected
    if batch.count != template.count or (batch.form == SINGLE) != (template.form == SINGLE):
        raise ValueError(
            f"{batch.name} must be in the form of the scores, with one entry for each of {template.count} sentences"
        )
    for index in range(template.count if LIST in (batch.form, template.form) else min(template.count, 1)):
        node_count = get_view(batch, index).node_count
        expected = get_view(template, index).node_count
        if node_count != expected:
            raise ValueError(
                f"sentence {index}: {batch.name} has {node_count} positions, but the scores have {expected}"
            )
    return 0


cdef object read_lengths(object lengths, Batch batch):
    """Return a validated int64 copy of `lengths`."""
    cdef cnp.ndarray array = convert_array(lengths, POSITIONS, "lengths")
    if cnp.PyArray_NDIM(array) > 1 or cnp.PyArray_SIZE(array) != batch.count:
        shape = (<object>array).shape
        raise ValueError(f"lengths must hold one number for each of {batch.count} sentences; got shape {shape}")
    cdef const int64_t* word_counts = <const int64_t*>cnp.PyArray_DATA(array)
    cdef Py_ssize_t index, node_count
    for index in range(batch.count):
        node_count = get_view(batch, index).node_count
        if not 0 <= word_counts[index] < node_count:
            raise ValueError(
                f"sentence {index}: length {word_counts[index]} is outside 0..{node_count - 1}; "
                "lengths count words, not the root"
            )
    return array


cdef object unwrap_single(Batch template, object values):
    """Return `values[0]` if `template` is a single sentence, and otherwise `values`."""
    return values[0] if template.form == SINGLE else values
