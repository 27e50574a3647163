"""Campaigns: many programs, on several processes, with their results taken in program order."""
