"""The corpus: minimized cases with their cause, their origin and the outcomes expected of them."""
