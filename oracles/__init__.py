"""What a case must compute: the NumPy interpreter, validity checks, float bounds and comparison."""
