"""Volumes, their files, their preparation and their measures."""
