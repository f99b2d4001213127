"""Scanning, checking and rewriting CoNLL text."""
