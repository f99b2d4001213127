"""The data of a trained model. schema.py defines its file format."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mst_fast._kernels.linear.weights import Weights
from mst_fast._kernels.parser.compiled_model import Settings
from mst_fast.parser.conll.pseudo_projective import get_base_label
from mst_fast.parser.model.columns import Columns
from mst_fast.parser.model.components import (
    EditModel,
    PicklableComponent,
    Tagger,
    TemplateTexts,
    Tokenizer,
    list_predictable_columns,
)
from mst_fast.parser.model.rules import Rules


@dataclass(frozen=True)
class Model(PicklableComponent):
    columns: Columns
    templates: TemplateTexts  # the fields from `templates` to `pruner` belong to the parser
    between: str  # the attribute that classifies the words between a head and its dependent
    plain_has_direction: bool  # an arc feature's base weight depends on the arc's direction
    labels: list[str]
    root_labels: list[str]  # the labels allowed on root arcs
    other_labels: list[str]
    rules: Rules
    order: int
    decoder: str
    single_root: bool
    pseudo_projective: bool
    candidates: int  # the maximum number of candidate heads per word after pruning
    screen_beam: float  # the beam width of the first-stage pruner, in log-odds below a word's best head
    beam: float  # the beam width of the second-stage pruner
    reach: float  # the maximum loss of arc score in a second-order move
    temperature: float  # of arc scores, for confidences
    pruner_temperature: float  # of the log-odds of pruned arcs
    label_temperature: float
    arcs: Weights
    labeler: Weights
    pruner: Weights | None
    tokenizer: Tokenizer | None = None
    tagger: Tagger | None = None
    lemmatizer: EditModel | None = None
    is_idempotent: bool = True  # features depend only on the output's values; False if migrated from format 2

    @cached_property
    def settings(self) -> Settings:
        """The parser's validated kernel settings."""
        allowed_label_sets = set(self.other_labels), set(self.root_labels)
        names = list(map(get_base_label, self.labels)) if self.pseudo_projective else self.labels
        return Settings(
            templates=self.templates,
            between=self.between,
            plain_has_direction=self.plain_has_direction,
            arcs=self.arcs,
            labeler=self.labeler,
            pruner=self.pruner,
            allowed_labels=np.array(
                [[label in labels for label in self.labels] for labels in allowed_label_sets], np.uint8
            ),
            **self.rules.make_tables(names),
            decoder=self.decoder,
            single_root=self.single_root,
            order=self.order,
            candidates=self.candidates,
            screen_beam=self.screen_beam,
            beam=self.beam,
            reach=self.reach,
            temperature=self.temperature,
            pruner_temperature=self.pruner_temperature,
            label_temperature=self.label_temperature,
        )

    @cached_property
    def predictable_column_names(self) -> list[str]:
        """The names of the input columns that the model can predict."""
        return list_predictable_columns(self.tagger, self.lemmatizer)
