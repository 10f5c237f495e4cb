"""Reference implementations that share no code with svmclass, to check its answers against."""
