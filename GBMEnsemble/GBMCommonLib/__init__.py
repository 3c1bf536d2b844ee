"""What both GBMVolumetry modules use."""

__version__ = "0.9.0"
