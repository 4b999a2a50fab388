"""Checks of GPU code that need no GPU, with Triton as an independent compiler."""
