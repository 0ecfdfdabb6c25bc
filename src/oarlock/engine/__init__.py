"""The pipeline from a model's files to a running `Engine`."""
