class Algorithm:
    name: str
    max_words: int
