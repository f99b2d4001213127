from mst_fast._kernels.edit_scripts.classifier import EditSettings
from mst_fast._kernels.tokenizer.sentence_boundaries import SentenceSettings
from mst_fast._kernels.tokenizer.text_buffer import TextBuffer
from mst_fast._kernels.tokenizer.token_boundaries import TokenBoundarySettings

class Segmenter:
    buffer: TextBuffer
    def __init__(
        self,
        token_settings: TokenBoundarySettings | None,
        sentence_settings: SentenceSettings | None,
        multiword_settings: EditSettings | None,
        *,
        by_line: bool,
    ) -> None: ...
    def take(self, min_bytes: int, at_end: bool) -> bytes: ...
