"""The four sequences of a visit. Light to import."""

SEQUENCES = {"t1c": "T1c", "t1": "T1", "t2": "T2", "flair": "FLAIR"}
"""Each one's title, by the key that names it in files, options and results."""
