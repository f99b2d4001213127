# Sums of contiguous weight vectors, for classifiers whose classes occupy consecutive slots.


cdef enum:
    RUN_STEP = 16


ctypedef fused weight:
    int16_t
    float

ctypedef fused total:
    int
    float


cdef inline void add_runs(
    const weight* table, const uint32_t* starts, int count, int width, total _, float* out
) noexcept nogil:
    cdef total[RUN_STEP] sums  # few enough to stay in registers
    cdef const weight* run
    cdef int first = 0
    cdef int i, j
    while first < width:
        for i in range(<int>RUN_STEP):
            sums[i] = 0
        for j in range(count):
            run = table + starts[j] + first
            for i in range(<int>RUN_STEP):
                sums[i] += <total>run[i]
        for i in range(<int>RUN_STEP):
            out[first + i] = sums[i]
        first += RUN_STEP


cdef void add_short_runs(const int16_t* table, const uint32_t* starts, int count, int width, float* out) noexcept nogil:
    add_runs[int16_t, int](table, starts, count, width, 0, out)


cdef void add_float_runs(const float* table, const uint32_t* starts, int count, int width, float* out) noexcept nogil:
    add_runs[float, float](table, starts, count, width, 0, out)
