"""Every option and command, once. Flags, keywords and traits are made from here.

Nothing here imports a numerical library, so that ``--help`` is quick.
"""
