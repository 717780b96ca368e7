"""Kernel functions, and `Gram`: the only place where kernel arithmetic happens."""
