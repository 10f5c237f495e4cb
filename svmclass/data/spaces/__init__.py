"""Resampling and smoothing on triangle meshes."""
