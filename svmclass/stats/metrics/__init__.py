"""How well scores and risks match the truth, with intervals."""
