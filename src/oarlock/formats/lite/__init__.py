"""Paddle-Lite's `.nb` files, which are rewritten as legacy programs. Reading one needs the `flatbuffers` package."""
