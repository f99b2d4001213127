from libc.stdint cimport int64_t


cdef enum:
    OPERATIONS_PER_CHECK = 50_000_000  # elements processed; some tens of milliseconds


cdef int check_interrupt() except -1 nogil


cdef inline int poll_interrupt(int64_t* operation_count, int64_t increment) except -1 nogil:
    """Add `increment` to `operation_count`, and check for an interrupt after every OPERATIONS_PER_CHECK."""
    operation_count[0] += increment
    if operation_count[0] <= OPERATIONS_PER_CHECK:
        return 0
    operation_count[0] = 0
    return check_interrupt()
