cdef tuple compute_levels(tuple masks, int factor_count, double slack)
