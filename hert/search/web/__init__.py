"""The HTTP server. docs/api.md describes its routes."""
