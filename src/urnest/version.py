"""The package's version, which fits and reports record."""

VERSION = "0.1.0"
