"""Who is analysed: the roster, labels, columns, where their files are, and the audit."""
