from libc.stdint cimport uint64_t


cdef extern from "compiler.h" nogil:
    int lowest_bit(uint64_t bits)
    void prefetch(const void* address)
