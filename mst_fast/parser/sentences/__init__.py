"""In-memory sentences, and treebanks as either sentences or files."""
