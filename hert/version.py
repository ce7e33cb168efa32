"""The release, apart from hert/__init__.py so that every layer may import it."""

VERSION = "0.3.0"
