"""A distribution over one sentence's trees, with or without siblings, by enumeration with exact score sums."""

import numpy as np
import oracle
import rational


class Enumerated:
    def __init__(self, scores, siblings=None, *, projective=False, single_root=True, known_heads=None):
        self.parts = [scores] if siblings is None else [scores, siblings]
        self.totals = {}
        for heads in oracle.enumerate_allowed_trees(scores, single_root, projective, known_heads).tolist():
            part_scores = [float(part[index]) for part, index in self.iterate_parts(heads, self.parts)]
            if -np.inf not in part_scores:
                self.totals[tuple(heads)] = sum(rational.to_integer_scores(np.array([part_scores]))[0])
        best = max(self.totals.values(), default=0)
        gaps = np.array([rational.round_to_float(total - best) for total in self.totals.values()])
        log_normalizer = np.logaddexp.reduce(gaps)
        self.log_partition = rational.round_to_float(best) + log_normalizer
        self.log_probabilities = dict(zip(self.totals, (gaps - log_normalizer).tolist()))
        self.probabilities = {heads: np.exp(value) for heads, value in self.log_probabilities.items() if value > -200}

    @staticmethod
    def iterate_parts(heads, parts):
        yield from ((parts[0], (word, head)) for word, head in enumerate(heads) if word)
        for siblings in parts[1:]:
            yield from ((siblings, index) for index in oracle.sibling_parts(heads))

    def compute_expectation(self, function):
        return sum(probability * function(heads) for heads, probability in self.probabilities.items())

    def compute_weighted_marginals(self, function):
        results = [np.zeros(part.shape) for part in self.parts]
        for heads, probability in self.probabilities.items():
            weight = probability * function(heads)
            for result, index in self.iterate_parts(heads, results):
                result[index] += weight
        return results

    def marginals(self):
        return self.compute_weighted_marginals(lambda _: 1)

    def compute_covariances(self, function):
        mean = self.compute_expectation(function)
        return self.compute_weighted_marginals(lambda heads: function(heads) - mean)

    def compute_kl(self, other):
        """Return KL to `other` and its gradient with respect to each of `self.parts` (zero if KL is infinite)."""
        kl, derivatives = rational.compute_kl(self.totals, other.totals)
        gradients = [np.zeros(part.shape, object) for part in self.parts]
        for heads, derivative in derivatives.items():
            for gradient, index in self.iterate_parts(heads, gradients):
                gradient[index] += derivative
        kl = kl if kl == np.inf else rational.round_fraction(kl)
        round_all = np.vectorize(rational.round_fraction, [float])
        return kl, [round_all(gradient if kl < np.inf else 0 * gradient) for gradient in gradients]

    def get_surprisal(self, heads):
        return -self.log_probabilities.get(heads, -np.inf)
