"""Infrastructure with no domain logic: compiled kernels, threads, processes, file writes and logging."""
