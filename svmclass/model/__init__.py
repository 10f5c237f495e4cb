"""The saved model: what it holds, its file format, and scoring new subjects with it."""
