"""A second oracle: PyTorch and NumPy in float64, which share nothing with texc's interpreter."""
