"""Distances on the globe, its projection on a map, and the size of a view."""

import math

EQUATOR_KM = 40_075
KM_PER_DEGREE = EQUATOR_KM / 360
# What a search is taken to look at: a square this many map tiles wide.
VIEW_TILES = 4


def distance_km(latitude: float, longitude: float, other_latitude: float, other_longitude: float) -> float:
    north, east = math.radians(other_latitude - latitude), math.radians(other_longitude - longitude)
    squeeze = math.cos(math.radians(latitude)) * math.cos(math.radians(other_latitude))
    chord = math.sin(north / 2) ** 2 + squeeze * math.sin(east / 2) ** 2
    return EQUATOR_KM / math.pi * math.asin(min(math.sqrt(chord), 1))


def northing(latitude: float) -> float:
    """How far up a Web Mercator map it lies. The map's top is at pi."""
    return math.asinh(math.tan(math.radians(latitude)))


def latitude_at(northing: float) -> float:
    return math.degrees(math.atan(math.sinh(northing)))


def wrapped(degrees: float) -> float:
    """A longitude, or a difference of two, brought within -180 to 180."""
    return (degrees + 180) % 360 - 180
