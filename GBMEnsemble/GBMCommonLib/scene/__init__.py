"""The bridge to Slicer: nodes, background tasks and first-use installation."""
