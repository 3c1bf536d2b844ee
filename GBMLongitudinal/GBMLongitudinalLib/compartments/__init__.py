"""Automatic segmentation of one visit."""
