"""Runs products, pooling and concat on oneDNN 3, through its C API."""
