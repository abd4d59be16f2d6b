"""Typed settings, and reading them from the environment."""
