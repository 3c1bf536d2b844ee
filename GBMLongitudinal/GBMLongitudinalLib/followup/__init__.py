"""A study over time: volumes, trends, disagreement and response."""
