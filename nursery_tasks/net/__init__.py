"""Reaching other machines and sockets, within limits of time and size."""
