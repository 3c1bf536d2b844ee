"""What both GBMVolumetry modules use."""

__version__ = "0.7.0"
