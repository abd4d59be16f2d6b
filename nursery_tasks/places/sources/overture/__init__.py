"""Overture Maps places: a download kept in Postgres, and searched in place of the Maps provider."""
