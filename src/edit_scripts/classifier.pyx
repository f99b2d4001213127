"""Edit script selection: lexicon lookup for seen words, and a log-linear classifier for the others."""
import numpy as np

from mst_fast._kernels.features.preprocessing_features import EDITS

cimport cython
from libc.math cimport fabs
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from mst_fast._kernels.edit_scripts.scripts cimport NOTHING, SEPARATOR, Script, apply_script, is_applicable
from mst_fast._kernels.features.attributes cimport Py_UNICODE_ISLOWER
from mst_fast._kernels.features.hashing cimport SEED, Part, combine
from mst_fast._kernels.features.preprocessing_features cimport EDIT_ATTRIBUTES, FULL_TAG, GROUP
from mst_fast._kernels.features.surface cimport MAX_LETTERS, normalize_letter
from mst_fast._kernels.linear.features cimport emit_slots, get_word_attributes, make_focused_part
from mst_fast._kernels.linear.lexicon cimport Values, first_value, look_up_values
from mst_fast._kernels.linear.feature_buffer cimport end_entry, settle, start, start_constraint
from mst_fast._kernels.linear.softmax cimport apply_softmax


cdef enum:
    STEM_ENDING_LENGTH = 2
    MIN_CHECKED_AFFIX_LENGTH = 2  # removing a single letter, as from `skis`, is nearly always correct

ATTRIBUTE_COUNT = EDIT_ATTRIBUTES
cdef float LEARNING_RATE = 0.15
cdef float MIN_ERROR = 0.01  # updates for smaller errors are skipped


@cython.final
cdef class EditSettings:
    def __cinit__(
        self, *, templates, Weights weights not None, scripts,
        Lexicon by_suffix not None, Lexicon results not None, Lexicon settled not None,
        Lexicon stem_endings not None, int max_short_stem,
    ):
        if (by_suffix.values >= len(scripts)).any() or (settled.values > len(scripts)).any():
            raise ValueError("a lexicon names a script that is missing")
        self.templates = Templates(*EDITS, templates)
        self.weights = weights
        self.scripts = Scripts(scripts)
        self.by_suffix = by_suffix
        self.results = results
        self.settled = settled
        self.stem_endings = stem_endings
        self.max_short_stem = max_short_stem


cdef inline uint32_t hash_code_points(uint32_t state, const uint32_t* code_points, int count) noexcept nogil:
    cdef int i
    for i in range(count):
        state = combine(state, code_points[i])
    return state


cdef inline uint32_t hash_tagged_form(const uint32_t* attributes, CodePoints word) noexcept nogil:
    """Return the key in the `settled` lexicon: a hash of the word's complete tag and its form."""
    return hash_code_points(combine(SEED, attributes[<int>FULL_TAG]), word.start, word.length)


cdef inline uint32_t extend_suffix_key(uint32_t key, CodePoints word, int length) noexcept nogil:
    """Return the key of the suffix of `length` letters, given the `key` of the suffix that is one shorter.

    For `length` 0, `key` is the group.
    """
    return combine(key, normalize_letter(word.start[word.length - length]) if length else <uint32_t>SEED)


cdef inline bint changes_only_case(const Script* script) noexcept nogil:
    """Return whether `script` changes nothing but case."""
    cdef int removed_length = script.old_prefix.length + script.old_suffix.length
    cdef int added_length = script.new_prefix.length + script.new_suffix.length
    return script.case_mode != NOTHING and removed_length + added_length == 0


cdef inline CodePoints get_stem(const Script* script, CodePoints word) noexcept nogil:
    """Return the part of `word` that `script` keeps. The script must be applicable."""
    cdef int removed_length = script.old_prefix.length + script.old_suffix.length
    return CodePoints(word.start + script.old_prefix.length, word.length - removed_length)


cdef inline uint32_t hash_stem_ending(uint32_t group, CodePoints stem, const Script* script) noexcept nogil:
    """Return the key in the `stem_endings` lexicon.

    It includes the added suffix: `tr` before the `y` of `try` is no evidence for the lemma `str`.
    """
    cdef uint32_t key = hash_code_points(combine(SEED, group), script.new_suffix.start, script.new_suffix.length)
    cdef int i
    for i in range(max(stem.length - STEM_ENDING_LENGTH, 0), stem.length):
        key = combine(key, normalize_letter(stem.start[i]))
    return key


@cython.final
cdef class EditClassifier:
    """The per-thread workspace that selects and applies edit scripts."""
    def __cinit__(self, EditSettings settings not None):
        self.settings = settings
        self.features = Features(settings.templates, is_incremental=True)

    cdef int edit_word(self, int position, CodePoints word, bint may_predict) except -1 nogil:
        """Apply the best script to `word`, whose attributes are at `position`, setting `result` and `result_length`.

        Take the script from the `settled` lexicon or else, if `may_predict`, from the classifier. If there is none,
        copy `word` unchanged.
        """
        cdef uint32_t key = hash_tagged_form(get_word_attributes(self.features, position), word)
        cdef int script = <int>first_value(self.settings.settled, key) - 1
        if script >= 0 and not is_applicable(&self.settings.scripts.scripts[script], word):
            script = -1
        if script < 0 and may_predict:
            script = self.predict_script(position, word)
        if script >= 0:
            self.result_length = apply_script(&self.settings.scripts.scripts[script], word, self.result)
        else:
            self.result_length = word.length
            memcpy(self.result, word.start, word.length * sizeof(uint32_t))
        return 0

    cdef int predict_script(self, int position, CodePoints word) except -2 nogil:
        """Return the index of the highest-scoring script, or -1 if there is none.

        If that script leaves an implausible stem, select among those that change only case or give an attested word.
        """
        cdef uint32_t group = get_word_attributes(self.features, position)[<int>GROUP]
        cdef int best = 0
        cdef int candidate, script
        self.score_candidates(position, word, 0)
        if not self.candidate_count:
            return -1
        for candidate in range(1, self.candidate_count):
            best = candidate if self.scores[candidate] > self.scores[best] else best
        if not self.has_implausible_stem(self.candidates[best].script, word, group):
            return self.candidates[best].script
        best = -1
        for candidate in range(self.candidate_count):
            script = self.candidates[candidate].script
            if changes_only_case(&self.settings.scripts.scripts[script]) or self.is_attested(script, word, group):
                best = candidate if best < 0 or self.scores[candidate] > self.scores[best] else best
        return self.candidates[best].script if best >= 0 else -1

    cdef bint is_attested(self, int script, CodePoints word, uint32_t group) noexcept nogil:
        """Return whether the word that `script` makes from the stem occurred in training, in `group`."""
        cdef uint32_t stem_key
        self.apply_and_hash(script, word, group, &stem_key)
        return first_value(self.settings.results, stem_key) != 0

    cdef bint has_implausible_stem(self, int script, CodePoints word, uint32_t group) noexcept nogil:
        """Return whether `script` gives an unattested word from a short stem.

        Such a stem is accepted only if its ending is in `stem_endings`, and if it has `max_short_stem` letters or is
        longer than the removed text. Caseless letters are exempt, since they often stand for whole syllables.
        """
        cdef const Script* definition = &self.settings.scripts.scripts[script]
        cdef CodePoints stem = get_stem(definition, word)
        cdef int removed_length = word.length - stem.length
        if removed_length < MIN_CHECKED_AFFIX_LENGTH or not 0 < stem.length <= self.settings.max_short_stem:
            return False
        if not Py_UNICODE_ISLOWER(
            normalize_letter(stem.start[stem.length - 1])
        ) or self.is_attested(script, word, group):
            return False
        if stem.length < self.settings.max_short_stem and stem.length <= removed_length:
            return True
        return not first_value(self.settings.stem_endings, hash_stem_ending(group, stem, definition))

    cdef int learn(self, Mira mira, int position, CodePoints word, int gold_script) except -1 nogil:
        """Take one softmax regression step, counting every script with the result of `gold_script` as correct."""
        cdef uint32_t stem_key
        cdef uint32_t gold_hash = self.apply_and_hash(
            gold_script, word, get_word_attributes(self.features, position)[<int>GROUP], &stem_key
        )
        cdef float gold_probability = 0
        cdef float error
        cdef int candidate
        self.score_candidates(position, word, stem_key)
        if self.candidate_count < 2:
            return 0
        apply_softmax(self.scores, self.candidate_count)
        for candidate in range(self.candidate_count):
            if self.candidates[candidate].result_hash == gold_hash:
                gold_probability += self.scores[candidate]
        for candidate in range(self.candidate_count if gold_probability > 0 else 0):
            error = -self.scores[candidate]
            if self.candidates[candidate].result_hash == gold_hash:
                error += self.scores[candidate] / gold_probability
            if fabs(error) > MIN_ERROR:
                start_constraint(self.features.queue, mira, error)
                self.emit_candidate(&self.candidates[candidate])
                settle(self.features.queue)
        return mira.apply_adagrad_step(LEARNING_RATE)

    cdef int score_candidates(self, int position, CodePoints word, uint32_t held_out_key) except -1 nogil:
        """Set `candidates` to the scripts applicable to `word`, and `scores` if there are at least two.

        The count of `held_out_key` in the `results` lexicon is reduced by one (leave-one-out, for training).
        """
        cdef uint32_t group = get_word_attributes(self.features, position)[<int>GROUP]
        cdef uint32_t key = group
        cdef uint32_t stem_key, occurrence_count
        cdef Candidate* candidate
        cdef Values scripts
        cdef int length, i
        self.candidate_count = 0
        for length in range(min(word.length, self.settings.scripts.max_suffix_length) + 1):
            key = extend_suffix_key(key, word, length)
            scripts = look_up_values(self.settings.by_suffix, key)
            for i in range(scripts.count):
                # Half the capacity is reserved for non-empty suffixes.
                if self.candidate_count < (MAX_CANDIDATES if length else MAX_CANDIDATES // 2):
                    self.candidates[self.candidate_count].script = scripts.items[i]
                    self.candidate_count += is_applicable(&self.settings.scripts.scripts[scripts.items[i]], word)
        if self.candidate_count < 2:
            return 0
        self.features.hash_word_sides(position)
        start(self.features.queue, self.settings.weights)
        for i in range(self.candidate_count):
            candidate = &self.candidates[i]
            candidate.result_hash = self.apply_and_hash(candidate.script, word, group, &stem_key)
            occurrence_count = first_value(self.settings.results, stem_key) - (1 if stem_key == held_out_key else 0)
            candidate.frequency_bin = (
                0 if occurrence_count == 0 else 1 if occurrence_count == 1 else 2 if occurrence_count < 5 else 3
            )
            self.emit_candidate(candidate)
            end_entry(self.features.queue, &self.scores[i])
        return settle(self.features.queue)

    cdef uint32_t apply_and_hash(self, int script, CodePoints word, uint32_t group, uint32_t* stem_key) noexcept nogil:
        """Apply `script` to `word`, setting `result`, and return a hash of the result.

        Set `stem_key` to the key in the `results` lexicon of the resulting word that contains the stem.
        """
        cdef const Script* definition = &self.settings.scripts.scripts[script]
        self.result_length = apply_script(definition, word, self.result)
        cdef int first = min(definition.new_prefix.length, self.result_length)
        cdef int stop = first
        while first and self.result[first - 1] != SEPARATOR:
            first -= 1
        while stop < self.result_length and self.result[stop] != SEPARATOR:
            stop += 1
        stem_key[0] = hash_code_points(combine(SEED, group), self.result + first, stop - first)
        return (
            stem_key[0]
            if stop - first == self.result_length
            else hash_code_points(SEED, self.result, self.result_length)
        )

    cdef void emit_candidate(self, const Candidate* candidate) noexcept nogil:
        """Append the features of `candidate` to the feature buffer."""
        cdef const Script* script = &self.settings.scripts.scripts[candidate.script]
        cdef Part part = make_focused_part(0, 2 if candidate.frequency_bin else 1)
        part.facts[1] = script.script_hash
        part.facts[2] = script.case_mode
        part.facts[3] = script.suffix_hash
        part.facts[4] = candidate.frequency_bin + 4 * (script.old_suffix.length + script.old_prefix.length > 0)
        emit_slots(self.features, &part, True)


cdef class EditExamples:
    """Training words with their attributes and gold scripts, in text order."""
    cdef EditClassifier classifier
    cdef const uint32_t[::1] code_points
    cdef const int64_t[::1] starts  # each word's offset in `code_points`, then the end offset
    cdef const int[::1] scripts  # the gold script, or -1 for a word that is not a training example

    def __cinit__(self, EditSettings settings, const uint32_t[:, ::1] attributes, code_points, starts, scripts):
        self.classifier = EditClassifier(settings)
        self.code_points = code_points
        self.starts = starts
        self.scripts = scripts
        assert attributes.shape[1] == EDIT_ATTRIBUTES
        assert (np.diff(starts)[np.asarray(scripts) >= 0] <= MAX_LETTERS).all()
        self.classifier.features.start(attributes.shape[0])
        memcpy(get_word_attributes(self.classifier.features, 1), &attributes[0, 0], attributes.nbytes)

    cdef CodePoints get_word(self, Py_ssize_t index) noexcept nogil:
        return CodePoints(&self.code_points[0] + self.starts[index], self.starts[index + 1] - self.starts[index])

    def keys(self, const int64_t[::1] examples):
        """Return the lexicon keys of the word indices `examples`, with shape (4, len(examples)).

        The rows are for `by_suffix`, `results`, `settled` and `stem_endings`; the last is 0 if no affix is removed.
        """
        cdef uint32_t[:, ::1] keys = np.zeros((4, examples.shape[0]), np.uint32)
        cdef const uint32_t* attributes
        cdef const Script* definition
        cdef CodePoints word, stem
        cdef Py_ssize_t i
        cdef int script, length
        for i in range(examples.shape[0]):
            attributes = get_word_attributes(self.classifier.features, examples[i] + 1)
            word = self.get_word(examples[i])
            script = self.scripts[examples[i]]
            keys[0, i] = attributes[<int>GROUP]
            for length in range(self.classifier.settings.scripts.scripts[script].old_suffix.length + 1):
                keys[0, i] = extend_suffix_key(keys[0, i], word, length)
            self.classifier.apply_and_hash(script, word, attributes[<int>GROUP], &keys[1, i])
            keys[2, i] = hash_tagged_form(attributes, word)
            definition = &self.classifier.settings.scripts.scripts[script]
            stem = get_stem(definition, word)
            if 0 < stem.length < word.length:
                keys[3, i] = hash_stem_ending(attributes[<int>GROUP], stem, definition)
        return np.asarray(keys)

    def learn(self, Mira mira not None, const int64_t[::1] examples):
        """Take one gradient step for each word index in `examples`."""
        cdef Py_ssize_t i
        with nogil:
            for i in range(examples.shape[0]):
                self.classifier.learn(mira, examples[i] + 1, self.get_word(examples[i]), self.scripts[examples[i]])
