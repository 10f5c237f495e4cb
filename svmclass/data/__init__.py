"""The subjects and their data, from the user's tables and images to features on disk.

``cohort`` decides who is analysed, ``sources`` finds each subject's files, ``features`` reads
those files, and ``spaces`` describes the surfaces and volumes that the features lie in.
"""
