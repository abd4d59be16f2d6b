"""The Evolution API gateway, for versions 2.3 and 2.4."""
