"""Whom the agency sells to: clients, their territories, and the people who act for them."""
