"""Where image features lie: the feature space, masks, atlases, meshes and templates.

FreeSurfer's resampling and smoothing on meshes are here too.
"""
