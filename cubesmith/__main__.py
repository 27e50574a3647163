"""`python -m cubesmith`, and the `cubesmith` script."""

from harness.cli.app import main

__all__ = ["main"]

if __name__ == "__main__":
    main()
