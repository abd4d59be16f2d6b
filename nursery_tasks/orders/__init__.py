"""One person's request, from its place in line to its spreadsheet."""
