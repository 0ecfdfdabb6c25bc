"""Eager calls on generated code: one operator that has grown hot, or a whole layer under `to_static`."""
