"""SAVED MODELS DEPEND ON THIS FILE: see README.md here."""
import zlib


cdef uint64_t compute_template_multiplier(str part_type, str template) except 0:
    """Return an odd multiplier from the text, so that adding or reordering templates moves no weights."""
    return mix(zlib.crc32(f"{part_type}: {template}".encode())) | 1
