"""What the commands share: options, settings and printing."""
