"""Idiomatic CUDA."""
