"""The summary of a study file's analyses, with p-values that are corrected over them."""
