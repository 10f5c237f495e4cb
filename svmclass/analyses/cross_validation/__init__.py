"""The nested cross-validation of a method, and the final model that is fitted on everyone."""
