"""Compile and validate feature templates.

A template is a list of atoms. `h.upos` is an attribute of the word in role h, and `h-1.upos` is that of the word before
it. A bare name is a part-level feature, of which a template may have one.
"""
import re

import numpy as np

cimport cython

from mst_fast._kernels.features.hashing cimport MAX_PART_FEATURES, compute_template_multiplier

TEMPLATE_DTYPE = np.dtype([("multiplier", "u8"), ("sides", "u1", MAX_ROLES), ("fact", "i")])
ATOM_PATTERN = re.compile(rf"(\w)([-+][1-{<int>MAX_ATOM_OFFSET}])?\.(\w+)")


def _parse_template(part_type, attributes, str template):
    """Return each role's side, as sorted (offset, attribute) pairs, and the index of the part-level feature."""
    sides = [[] for _ in range(MAX_ROLES)]
    facts = []
    for atom in template.split():
        match = ATOM_PATTERN.fullmatch(atom)
        if match and match[1] not in part_type.roles:
            raise ValueError(f"its roles are {', '.join(part_type.roles)}, not {match[1]}")
        if match and match[3] not in attributes:
            raise ValueError(f"there is no attribute {match[3]!r}")
        if match:
            sides[part_type.roles.index(match[1])].append((int(match[2] or 0), attributes[match[3]]))
        elif atom in part_type.facts:
            facts.append(1 + part_type.facts.index(atom))
        else:
            raise ValueError(
                f"{atom!r} is neither an atom nor one of its facts ({', '.join(part_type.facts) or 'none'})"
            )
    if len(facts) > 1:
        raise ValueError("a template may have one fact only")
    return [tuple(sorted(side)) for side in sides], facts[0] if facts else 0


@cython.final
cdef class Templates:
    def __cinit__(self, part_types, attributes, texts):
        """Compile `texts`, which maps the name of a part type to its templates.

        Each of `part_types` has a name, a letter for each role and the names of its part-level features. `attributes`
        maps each attribute's name to its index in a word.
        """
        self.attribute_count = max(attributes.values()) + 1
        names = [part_type.name for part_type in part_types]
        for name in texts:
            if name not in names:
                raise ValueError(f"there is no kind of part {name!r}; the kinds are {', '.join(names)}")
            if isinstance(texts[name], str) or len(texts[name]) > MAX_TEMPLATES:
                raise ValueError(f"{name} must have a list of at most {<int>MAX_TEMPLATES} templates")
        self.templates = np.zeros((len(part_types), MAX_TEMPLATES), TEMPLATE_DTYPE)
        self.counts = np.array([len(texts.get(name, ())) for name in names], "i")
        sides = {(): 0}
        cdef Template* template
        cdef int type_index, index, role
        for type_index, part_type in enumerate(part_types):
            assert len(part_type.roles) <= MAX_ROLES and len(part_type.facts) < MAX_PART_FEATURES
            for index, text in enumerate(texts.get(part_type.name, ())):
                template = &self.templates[type_index, index]
                try:
                    roles, template.part_feature = _parse_template(part_type, attributes, text)
                except ValueError as error:
                    raise ValueError(f"bad {part_type.name} template {text!r}: {error}") from None
                template.multiplier = compute_template_multiplier(part_type.name, text)
                for role in range(<int>MAX_ROLES):
                    template.sides[role] = sides.setdefault(roles[role], len(sides)) % MAX_SIDES
        if len(sides) > MAX_SIDES:
            raise ValueError(f"the templates take more than {<int>MAX_SIDES} different sets of atoms from a word")
        atoms = np.zeros((len(sides), max(map(len, sides)) + 1, 2), "i")
        for side, index in sides.items():
            atoms[index, :len(side)] = np.reshape(side, (-1, 2))
        self.atoms = atoms
        self.atom_counts = np.array([len(side) for side in sides], "i")
