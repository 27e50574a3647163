"""A case as a test for the repository of the compiler that got it wrong."""
