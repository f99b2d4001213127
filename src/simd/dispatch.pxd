from mst_fast._kernels.simd.loops cimport Loops


cdef Loops loops
