"""What the GPU bundle runs: the CUDA tests, and the speed suite beside PyTorch."""
