"""Seeds, the ensemble's members and their combination."""
