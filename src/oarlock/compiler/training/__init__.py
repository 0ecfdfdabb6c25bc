"""From a function of tensors to the graphs of its forward and backward passes, for all sizes."""
