"""What both GBMVolumetry modules use."""

__version__ = "0.2.0"
