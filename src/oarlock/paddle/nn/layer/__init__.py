"""The layers, in the modules where Paddle keeps them."""
