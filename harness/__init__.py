"""Compilers and runtimes, campaigns, reports and the command line."""
