"""The demo: the real tree on a throw-away database, with sample businesses."""
