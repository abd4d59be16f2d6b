"""Distances and map zooms."""

import math

_EQUATOR_KM = 40_075
# What the provider is taken to look at: a square this many map tiles wide.
_VIEW_TILES = 4


def distance_km(latitude: float, longitude: float, other_latitude: float, other_longitude: float) -> float:
    north, east = math.radians(other_latitude - latitude), math.radians(other_longitude - longitude)
    squeeze = math.cos(math.radians(latitude)) * math.cos(math.radians(other_latitude))
    chord = math.sin(north / 2) ** 2 + squeeze * math.sin(east / 2) ** 2
    return _EQUATOR_KM / math.pi * math.asin(min(math.sqrt(chord), 1))


def zoom_to_show(width_km: float, latitude: float) -> int:
    """The closest zoom whose view is at least *width_km* wide."""
    whole_view = _VIEW_TILES * _EQUATOR_KM * max(math.cos(math.radians(latitude)), 0.01)
    return min(max(math.floor(math.log2(whole_view / width_km)), 3), 20)
