"""Training and evaluation of the automatic methods."""
