RARE: int
LEVELS: int
