"""Shrinks a failing case. Passes propose candidates, and the reducer keeps the smaller ones that fail alike."""
