"""MSL on the CPU, since Apple's compiler runs only on Apple's systems."""
