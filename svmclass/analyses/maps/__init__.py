"""Maps of the final model's weights and activation pattern."""
