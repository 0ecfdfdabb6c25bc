"""Back ends: each says which nodes it takes, or why not, and compiles a segment of a graph."""
