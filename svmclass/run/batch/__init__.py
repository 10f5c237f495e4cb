"""Running the analyses of a study file as one graph."""
