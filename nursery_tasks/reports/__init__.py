"""Answers about past and present work. Nothing here writes."""
