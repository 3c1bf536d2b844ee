"""Training and evaluation of the seeded methods."""
