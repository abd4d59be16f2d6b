"""Orders that are placed again and again."""
