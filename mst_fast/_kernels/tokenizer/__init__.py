"""Tokens and sentences from running text."""
