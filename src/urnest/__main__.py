"""``python -m urnest``."""

from urnest.cli import main

if __name__ == "__main__":
    main()
