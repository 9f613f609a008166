"""The compiled kernels. Their sources are in src/."""
