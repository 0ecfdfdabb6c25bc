"""What the whole of Paddle's API stands on: the tensor, and how a call reaches an operator."""
