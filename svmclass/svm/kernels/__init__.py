"""From features to kernels, and from fitted coefficients back to scores."""
