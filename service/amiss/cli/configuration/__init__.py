"""Streams' settings in a file: `amiss apply`, `amiss export` and `amiss schema`."""
