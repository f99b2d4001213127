"""CoNLL text: its columns, blocks of whole sentences, and the trees in them."""
