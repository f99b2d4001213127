"""The k best trees."""
