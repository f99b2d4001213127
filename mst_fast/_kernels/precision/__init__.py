"""What keeps answers exact beside vast scores, and the base of every search."""
