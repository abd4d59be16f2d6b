"""Businesses and where they are: sources, postcodes, websites and filters."""
