"""Brain images and connectivity matrices: their file formats and their geometries."""
