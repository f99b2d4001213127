"""A greedy two-pass tagger. The first pass runs right to left; the second uses its tags as right context.

Each feature of a word selects a contiguous row of weights, one per atom (sub-tag). The few tags with the highest sums
of atom scores form a beam, which is rescored with features of the complete tag.
"""
import numpy as np

from mst_fast._kernels.features.preprocessing_features import TAGS

cimport cython
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from mst_fast._kernels.conll.predicted_columns cimport (
    Overlay, get_output_value, get_substitute, is_pending, is_substituted, make_column_mask, select_pending,
    set_prediction,
)
from mst_fast._kernels.conll.scanner cimport UPOS
from mst_fast._kernels.core.interrupts cimport poll_interrupt
from mst_fast._kernels.core.limits cimport MAX_WORDS_PARSED
from mst_fast._kernels.features.hashing cimport SEED, Part, combine, hash_text
from mst_fast._kernels.features.parts cimport compute_attribute_agreement
from mst_fast._kernels.features.preprocessing_features cimport (
    ADPOSITION, LANDMARKS, LATEST_TAG, LEFT_LANDMARKS, RARITY, RIGHT_LANDMARKS, TAGGING_ATTRIBUTES, TAG_ATTRIBUTES,
    TAG_BUNDLE, TAG_CASE, TAG_FINE, TAG_FULL, TAG_GENDER, TAG_NUMBER, TAG_UPOS, VERB,
)
from mst_fast._kernels.features.surface cimport FOLDED, SURFACE
from mst_fast._kernels.linear.features cimport Features, emit_slots, get_word_attributes, make_focused_part
from mst_fast._kernels.linear.lexicon cimport Lexicon
from mst_fast._kernels.linear.mira cimport Mira
from mst_fast._kernels.linear.feature_buffer cimport end_entry, settle, start, start_constraint
from mst_fast._kernels.linear.softmax cimport apply_dropout, apply_softmax
from mst_fast._kernels.linear.templates cimport MAX_TEMPLATES, Templates
from mst_fast._kernels.linear.weights cimport MAX_CLASSES, Weights
from mst_fast._kernels.tagger.tag_candidates cimport TagCandidates
from mst_fast._kernels.tagger.tag_set cimport COUNT_BITS, TAG_COLUMN_COUNT, Tag, Tags
from mst_fast._kernels.tagger.unknown_values cimport UnknownValueDetector


cpdef enum PassDirection:
    BACKWARD
    FORWARD

cdef enum:
    PASS_COUNT = 2  # the part types are one per pass for words, then one per pass for tags
    BEAM_SIZE = 8

cdef float BEAM_MARGIN = 8  # in log-odds: a tag further below the best is not rescored
cdef float CONFIDENT_MARGIN = 6  # with this margin, the first pass's tag is final
cdef float AMBIGUOUS_MARGIN = 2.5  # below this margin, a format 2 parser receives the competing tag
cdef float NARROW_MARGIN = 1
cdef float MIN_ERROR = 0.01  # updates for smaller errors are skipped
EMPTY_SUFFIX = SEED


@cython.final
cdef class TaggerSettings:
    cdef Templates templates
    cdef Weights backward
    cdef Weights forward
    cdef Tags tags
    cdef Lexicon words
    cdef Lexicon suffixes

    def __cinit__(
        self, *, templates, Weights backward not None, Weights forward not None, Tags tags not None,
        Lexicon words not None, Lexicon suffixes not None,
    ):
        if (words.values >> COUNT_BITS >= tags.count).any() or (suffixes.values >= tags.count).any():
            raise ValueError("a lexicon names a tag that is missing")
        self.templates = Templates(*TAGS, templates)
        self.backward = backward
        self.forward = forward
        self.tags = tags
        self.words = words
        self.suffixes = suffixes


cdef struct TagPrediction:
    int tag
    uint32_t doubt  # the parser's attribute, which is 0 for a confident prediction


TAG_PREDICTION_DTYPE = np.dtype([("tag", np.intc), ("doubt", np.uint32)])


cdef struct TagCandidate:
    int tag
    int frequency_bin  # as in TagCandidates
    float score  # the sum of its atom scores


cdef inline uint32_t hash_agreement(const uint32_t* tag, const uint32_t* neighbour) noexcept nogil:
    """Return a hash of the tag's UPOS and its agreement in case, number and gender with the neighbour's latest tag."""
    cdef const uint32_t* other = neighbour + LATEST_TAG
    cdef int pattern = (
        compute_attribute_agreement(tag, other, TAG_CASE)
        + 3 * compute_attribute_agreement(tag, other, TAG_NUMBER)
        + 9 * compute_attribute_agreement(tag, other, TAG_GENDER)
    )
    return combine(tag[<int>TAG_UPOS], pattern)


cdef inline void write_tag(Overlay overlay, int word, const Tag* tags, TagPrediction prediction) noexcept nogil:
    """Store the predicted tag in the substituted and pending columns of `word`, with its `doubt` attribute."""
    cdef int column
    for column in range(<int>TAG_COLUMN_COUNT):
        if is_substituted(overlay, word, UPOS + column):
            get_substitute(overlay, word, UPOS + column)[0] = tags[prediction.tag].texts[column]
            overlay.doubts[word] = prediction.doubt
        elif is_pending(overlay, word, UPOS + column):
            set_prediction(overlay, word, UPOS + column, tags[prediction.tag].texts[column])
            overlay.doubts[word] = prediction.doubt


def write_tags(Overlay overlay not None, TaggerSettings settings not None, const TagPrediction[::1] predictions):
    """Store `predictions`, one per word, in `overlay`. This is used in training."""
    cdef int word
    overlay.buffer_owners.append(settings.tags)
    for word in range(overlay.block.word_count):
        write_tag(overlay, word, settings.tags.tags, predictions[word])


@cython.final
cdef class TaggerKernel:
    """The tagger's per-thread workspace. Training passes a Mira for the weights of one pass, or a dropout rate."""
    cdef TaggerSettings settings
    cdef Features features
    cdef TagCandidates candidates
    cdef Tag* tags
    cdef const uint32_t* surfaces  # of the current sentence
    cdef uint32_t[:, ::1] constraints  # [word, column]: a hash of the value that its tag must have, or 0
    cdef bint has_constraints
    cdef uint32_t[MAX_TEMPLATES + 1] slots  # the current word's features
    cdef int slot_count
    cdef float[MAX_CLASSES] atom_scores
    cdef TagCandidate[BEAM_SIZE + 1] beam  # one extra element for the gold tag
    cdef float[BEAM_SIZE + 1] scores
    cdef int beam_count
    cdef Mira mira  # or None
    cdef float learning_rate
    cdef double dropout
    cdef uint64_t random_state
    cdef int64_t operation_count

    def __cinit__(
        self, TaggerSettings settings not None, Mira mira=None, float learning_rate=0, double dropout=0, seed=0
    ):
        self.settings = settings
        self.features = Features(settings.templates, is_incremental=True)
        self.candidates = TagCandidates(settings.tags, settings.words, settings.suffixes)
        self.tags = settings.tags.tags
        self.constraints = np.zeros((MAX_WORDS_PARSED, TAG_COLUMN_COUNT), np.uint32)
        self.mira = mira
        self.learning_rate = learning_rate
        self.dropout = dropout
        self.random_state = seed

    def tag(
        self, Overlay overlay not None, const uint32_t[:, ::1] surfaces, columns,
        UnknownValueDetector detector not None,
    ):
        """Predict the overlay's pending tags and substitutes, constrained by the other values in `columns`.

        A column that is predicted as empty throughout a sentence is pending again when the output is read, this time
        constrained by the other predictions. So an idempotent overlay is tagged up to the fixed point. After the first
        iteration, values only change from empty to filled, so the loop terminates.
        """
        cdef int column_mask = make_column_mask(columns)
        cdef int sentence, first, stop
        assert column_mask & overlay.fillable_mask == column_mask
        overlay.buffer_owners.append(self.settings.tags)
        with nogil:
            for sentence in range(overlay.block.sentence_count):
                first = overlay.block.starts[sentence]
                stop = overlay.block.starts[sentence + 1]
                while True:
                    detector.mark_sentence(overlay, first, stop, column_mask)
                    if not self.read_constraints(overlay, first, stop, column_mask):
                        break
                    self.tag_sentence(overlay, &surfaces[first, 0], first, stop)
                    if not overlay.is_idempotent or not select_pending(overlay, first, stop, 0):
                        break

    def run(
        self, PassDirection direction, const uint32_t[:, ::1] surfaces, const int[::1] starts, const int[::1] gold,
        const TagPrediction[::1] backward_predictions, TagPrediction[::1] predictions, const int64_t[::1] sentences,
    ):
        """Run one pass over the sentence indices `sentences`, writing `predictions`. With a Mira, train on `gold`.

        Sentence i is the words [starts[i], starts[i + 1]). `surfaces` has shape (word_count, SURFACE), and the other
        arrays one element per word. A forward pass uses `backward_predictions` as right context.
        """
        cdef const int* gold_tags = NULL
        cdef Py_ssize_t index
        cdef int first
        self.has_constraints = False
        with nogil:
            for index in range(sentences.shape[0]):
                first = starts[sentences[index]]
                if self.mira is not None:
                    gold_tags = &gold[first]
                self.load_sentence(&surfaces[first, 0], starts[sentences[index] + 1] - first, gold_tags)
                if direction == FORWARD:
                    self.run_pass(BACKWARD, &backward_predictions[first], NULL, &predictions[first])
                self.run_pass(
                    direction,
                    &backward_predictions[first] if direction == FORWARD else NULL,
                    gold_tags,
                    &predictions[first],
                )

    cdef bint read_constraints(self, Overlay overlay, int first, int stop, int column_mask) noexcept nogil:
        """Set `constraints` for the sentence [first, stop), and return whether any of its tags must be predicted."""
        cdef bint needs_prediction = False
        cdef int word, column
        self.has_constraints = False
        for word in range(first, stop):
            for column in range(<int>UPOS, UPOS + TAG_COLUMN_COUNT):
                self.constraints[word - first, column - UPOS] = 0
                if is_pending(overlay, word, column) or is_substituted(overlay, word, column):
                    needs_prediction = True
                elif column_mask >> column & 1:
                    self.constraints[word - first, column - UPOS] = hash_text(get_output_value(overlay, word, column))
                    self.has_constraints = True
        return needs_prediction

    cdef int tag_sentence(self, Overlay overlay, const uint32_t* surfaces, int first, int stop) except -1 nogil:
        """Run both passes over the sentence [first, stop), and store the tags in `overlay`."""
        cdef TagPrediction[MAX_WORDS_PARSED] predictions
        cdef int word
        self.load_sentence(surfaces, stop - first, NULL)
        self.run_pass(BACKWARD, NULL, NULL, predictions)
        self.run_pass(FORWARD, predictions, NULL, predictions)
        for word in range(stop - first):
            # If the input has a tolerated unknown UPOS, no value of the other columns is consistent with it.
            if self.constraints[word, 0] in (0, self.tags[predictions[word].tag].hashes[0]):
                write_tag(overlay, first + word, self.tags, predictions[word])
        return 0

    cdef int load_sentence(self, const uint32_t* surfaces, int word_count, const int* gold) except -1 nogil:
        """Set each word's surface and lexicon attributes. Unless `gold` is NULL, hold its tags out of the counts."""
        cdef uint32_t* attributes
        cdef int word
        self.features.start(word_count)
        self.surfaces = surfaces
        for word in range(word_count):
            attributes = get_word_attributes(self.features, word + 1)
            memcpy(attributes, surfaces + word * SURFACE, SURFACE * sizeof(uint32_t))
            memset(attributes + SURFACE, 0, (TAGGING_ATTRIBUTES - SURFACE) * sizeof(uint32_t))
            self.candidates.set_lexicon_attributes(attributes, gold[word] if gold else -1)
        return poll_interrupt(&self.operation_count, 10_000 * word_count)

    cdef int run_pass(
        self, PassDirection direction, const TagPrediction* backward_predictions, const int* gold,
        TagPrediction* predictions,
    ) except -1 nogil:
        """Tag the sentence greedily in `direction`, recording each tag in the attributes that later words use.

        Unless `backward_predictions` is NULL, a backward pass only replays them, and a forward pass predicts again only
        the words with a nonzero `doubt`, or every word if `gold` is not NULL.
        """
        cdef int word_count = self.features.size - 1
        cdef int landmark_offset = LEFT_LANDMARKS if direction == FORWARD else RIGHT_LANDMARKS
        cdef uint32_t[LANDMARKS] landmarks
        cdef uint32_t* attributes
        cdef const Tag* tag
        cdef int iteration, word
        memset(landmarks, 0, sizeof(landmarks))
        for iteration in range(word_count):
            word = iteration if direction == FORWARD else word_count - 1 - iteration
            attributes = get_word_attributes(self.features, word + 1)
            memcpy(attributes + landmark_offset, landmarks, sizeof(landmarks))
            if backward_predictions and (direction == BACKWARD or (not backward_predictions[word].doubt and not gold)):
                predictions[word] = backward_predictions[word]
            else:
                self.predict_tag(direction, word, gold[word] if gold else -1, &predictions[word])
            tag = &self.tags[predictions[word].tag]
            memcpy(attributes + LATEST_TAG, tag.attributes, TAG_ATTRIBUTES * sizeof(uint32_t))
            if tag.landmark == ADPOSITION:
                landmarks[tag.landmark] = combine(attributes[<int>FOLDED], tag.attributes[<int>TAG_CASE])
            elif tag.landmark == VERB:
                landmarks[tag.landmark] = tag.attributes[<int>TAG_FULL]
                landmarks[<int>ADPOSITION] = 0  # a verb ends the scope of an adposition
            elif tag.landmark >= 0:
                landmarks[tag.landmark] = tag.attributes[<int>TAG_BUNDLE]
        return 0

    cdef int predict_tag(
        self, PassDirection direction, int word, int gold_tag, TagPrediction* prediction
    ) except -1 nogil:
        """Write the best candidate tag of `word` to `prediction`, and update the weights if `gold_tag` is not -1."""
        cdef const uint32_t* surface = self.surfaces + word * SURFACE
        self.candidates.generate(
            surface, surface[<int>FOLDED], gold_tag, &self.constraints[word, 0] if self.has_constraints else NULL
        )
        if gold_tag >= 0:
            self.candidates.add_tag(gold_tag, 0)
        if self.candidates.count == 1:
            prediction[0] = TagPrediction(self.candidates.tag_indices[0], 0)
            return 0
        self.features.hash_word_sides(word + 1)
        if direction == FORWARD:
            self.score_atoms(direction, self.settings.forward)
            self.build_and_score_beam(direction, self.settings.forward, word, gold_tag)
        else:
            self.score_atoms(direction, self.settings.backward)
            self.build_and_score_beam(direction, self.settings.backward, word, gold_tag)
        prediction[0] = self.select_best_tag()
        if gold_tag >= 0 and self.beam_count > 1:
            self.update_weights(direction, word, gold_tag)
        return 0

    cdef TagPrediction select_best_tag(self) noexcept nogil:
        """Return the highest-scoring tag in the beam, with its `doubt`.

        That is a hash of the next best fine tag if it is within AMBIGUOUS_MARGIN, or else 1 if any other tag is within
        CONFIDENT_MARGIN, or else 0.
        """
        cdef int best = 0
        cdef int index
        for index in range(1, self.beam_count):
            best = index if self.scores[index] > self.scores[best] else best
        cdef TagPrediction prediction = TagPrediction(self.beam[best].tag, 0)
        cdef float min_margin = AMBIGUOUS_MARGIN
        cdef float margin
        cdef uint32_t competitor
        for index in range(self.beam_count):
            if index == best:
                continue
            margin = self.scores[best] - self.scores[index]
            competitor = self.tags[self.beam[index].tag].attributes[<int>TAG_FINE]
            if margin < min_margin and competitor != self.tags[prediction.tag].attributes[<int>TAG_FINE]:
                min_margin = margin
                prediction.doubt = combine(competitor, margin < NARROW_MARGIN)
            elif margin < CONFIDENT_MARGIN and not prediction.doubt:
                prediction.doubt = 1
        return prediction

    cdef void score_atoms(self, PassDirection direction, Weights weights) noexcept nogil:
        """Set `slots` to the focused word's features, after any dropout, and `atom_scores` from them."""
        cdef Part part = make_focused_part(direction, -1)
        cdef float scale = weights.table.scale
        cdef int atom
        start(self.features.queue, weights)
        emit_slots(self.features, &part, True)
        self.slot_count = self.features.queue.count
        memcpy(self.slots, &self.features.queue.slots[0], self.slot_count * sizeof(uint32_t))
        if self.dropout:
            self.slot_count = apply_dropout(self.slots, self.slot_count, self.dropout, &self.random_state)
            scale /= 1 - self.dropout
        weights.sum_weights_by_class(self.slots, self.slot_count, self.settings.tags.atom_count, self.atom_scores)
        for atom in range(self.settings.tags.atom_count):
            self.atom_scores[atom] *= scale

    cdef int build_and_score_beam(
        self, PassDirection direction, Weights weights, int word, int gold_tag
    ) except -1 nogil:
        """Select the `beam` by sums of atom scores, then set `scores` by adding the features of the complete tags.

        Keep at most BEAM_SIZE candidates within BEAM_MARGIN of the best, and append `gold_tag` if it is not -1. A beam
        of one is not rescored.
        """
        cdef TagCandidate* beam = self.beam
        cdef TagCandidate candidate
        cdef TagCandidate gold_candidate = TagCandidate(-1, 0, 0)
        cdef const Tag* tag
        cdef float min_score = -INFINITY
        cdef int count = 0
        cdef int i, index
        for i in range(self.candidates.count):
            candidate = TagCandidate(self.candidates.tag_indices[i], self.candidates.frequency_bins[i], 0)
            tag = &self.tags[candidate.tag]
            for index in range(tag.atom_count):
                candidate.score += self.atom_scores[tag.atoms[index]]
            if candidate.tag == gold_tag:
                gold_candidate = candidate
            elif candidate.score > min_score or not count:
                index = count
                while index and beam[index - 1].score < candidate.score:
                    beam[index] = beam[index - 1]
                    index -= 1
                beam[index] = candidate
                count = min(count + 1, <int>BEAM_SIZE)
                min_score = beam[count - 1].score if count == BEAM_SIZE else beam[0].score - BEAM_MARGIN
        while count > 1 and beam[count - 1].score < beam[0].score - BEAM_MARGIN:
            count -= 1
        if gold_candidate.tag >= 0:
            beam[count] = gold_candidate
            count += 1
        self.beam_count = count
        if count == 1:
            return 0
        start(self.features.queue, weights)
        for index in range(count):
            self.emit_candidate(direction, word, &beam[index])
            end_entry(self.features.queue, &self.scores[index])
        settle(self.features.queue)
        for index in range(count):
            self.scores[index] += beam[index].score
        return 0

    cdef void emit_candidate(self, PassDirection direction, int word, const TagCandidate* candidate) noexcept nogil:
        """Append the features of the complete tag `candidate` at `word` to the feature buffer."""
        cdef const uint32_t* tag = self.tags[candidate.tag].attributes
        cdef Part part = make_focused_part(
            PASS_COUNT + direction, 1 + get_word_attributes(self.features, word + 1)[<int>RARITY]
        )
        part.facts[1] = tag[<int>TAG_FULL]
        part.facts[2] = tag[<int>TAG_UPOS]
        part.facts[3] = candidate.frequency_bin
        part.facts[4] = hash_agreement(tag, get_word_attributes(self.features, word))
        part.facts[5] = hash_agreement(tag, get_word_attributes(self.features, word + 2))
        emit_slots(self.features, &part, True)

    cdef int update_weights(self, PassDirection direction, int word, int gold_tag) except -1 nogil:
        """Take one softmax regression step over the beam."""
        cdef float* errors = self.atom_scores
        cdef const Tag* tag
        cdef float error
        cdef int index, atom
        apply_softmax(self.scores, self.beam_count)
        if self.scores[self.beam_count - 1] > 1 - MIN_ERROR:  # the gold tag comes last
            return self.mira.apply_adagrad_step(self.learning_rate)
        memset(errors, 0, self.settings.tags.atom_count * sizeof(float))
        for index in range(self.beam_count):
            error = (1 if self.beam[index].tag == gold_tag else 0) - self.scores[index]
            tag = &self.tags[self.beam[index].tag]
            for atom in range(tag.atom_count):
                errors[tag.atoms[atom]] += error
            if fabs(error) > MIN_ERROR:
                start_constraint(self.features.queue, self.mira, error)
                self.emit_candidate(direction, word, &self.beam[index])
                settle(self.features.queue)
        for atom in range(self.settings.tags.atom_count):
            if fabs(errors[atom]) > MIN_ERROR:
                self.mira.add(self.slots, self.slot_count, atom, errors[atom])
        return self.mira.apply_adagrad_step(self.learning_rate)
