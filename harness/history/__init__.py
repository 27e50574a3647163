"""Other revisions and releases of the compiler under test."""
