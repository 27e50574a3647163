"""Idiomatic WGSL."""
