"""The parser model in the kernels' form: typed, immutable, and validated wherever a value is used as an index."""
from mst_fast._kernels.features.attributes import NAMES as ATTRIBUTE_NAMES
from mst_fast._kernels.features.parts import KINDS

cimport cython

from mst_fast._kernels.decoding.projective cimport Projective
from mst_fast._kernels.decoders cimport ChuLiuEdmonds
from mst_fast._kernels.linear.weights cimport MAX_CLASSES
from mst_fast._kernels.tarjan cimport Tarjan

DECODERS = {"tarjan": Tarjan, "chu-liu-edmonds": ChuLiuEdmonds, "eisner": Projective}
MAX_LABELS = MAX_CLASSES
MAX_CANDIDATES = 99


@cython.final
cdef class Settings:
    def __cinit__(
        self, *, templates, str between, bint plain_has_direction,
        Weights arcs not None, Weights labeler not None, Weights pruner,
        allowed_labels, exclusive_labels, unnested_labels, one_sided_labels, uncrossed_labels,
        str decoder, bint single_root, int order, int candidates, float screen_beam, float beam, float reach,
        float temperature, float pruner_temperature, float label_temperature,
    ):
        if between not in ATTRIBUTE_NAMES or decoder not in DECODERS:
            raise ValueError("an attribute or a decoder is unknown")
        if allowed_labels.shape[1] > MAX_LABELS or not allowed_labels.any(axis=1).all():
            raise ValueError("there are too many labels, or none for some arcs")
        if order not in (1, 2) or (order == 2 and pruner is None) or not 0 < candidates <= MAX_CANDIDATES:
            raise ValueError("the order and the pruner do not fit together")
        self.templates = Templates(KINDS, ATTRIBUTE_NAMES, templates)
        self.between = ATTRIBUTE_NAMES[between]
        self.plain_has_direction = plain_has_direction
        self.arcs = arcs
        self.labeler = labeler
        self.pruner = pruner
        self.allowed_labels = allowed_labels
        self.exclusive_labels = exclusive_labels
        self.unnested_labels = unnested_labels
        self.one_sided_labels = one_sided_labels
        self.uncrossed_labels = uncrossed_labels
        self.search_type = DECODERS[decoder]
        self.projective = self.search_type is Projective
        self.single_root = single_root
        self.order = order
        self.candidates = candidates
        self.screen_beam = screen_beam
        self.beam = beam
        self.reach = reach
        self.temperature = temperature
        self.pruner_temperature = pruner_temperature
        self.label_temperature = label_temperature
