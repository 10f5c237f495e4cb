"""What can be predicted. Each kind has a package with its labels, methods, result and words."""
