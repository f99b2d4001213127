"""Keyboard interrupts and cancellation for kernels that run without the GIL."""
from mst_fast._thread_pool import raise_if_cancelled

from cpython.exc cimport PyErr_CheckSignals


cdef int check_interrupt() except -1 nogil:
    with gil:
        PyErr_CheckSignals()
        raise_if_cancelled()  # signals reach the main thread only
    return 0
