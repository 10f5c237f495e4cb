"""The cross-validation of each source of features, or each atlas region, on its own."""
