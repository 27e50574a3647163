"""Leads a campaign to what it has not reached: it keeps the cases that reach something, and varies them."""
