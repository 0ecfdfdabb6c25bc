"""Operators that only the legacy format has. A program that holds one runs, but cannot be saved as PIR."""
