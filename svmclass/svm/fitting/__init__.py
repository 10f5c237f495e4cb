"""What a fit chooses for itself, from its training subjects alone."""
