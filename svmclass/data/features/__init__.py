"""The cohort's features: reading every scan into a store on disk, and the kernel of that store.

``layout`` says what each file is, ``gather`` reads the files, ``store`` serves the values a chunk
at a time, and ``kernel`` sums their Gram matrix. ``places`` says where each feature is.
"""
