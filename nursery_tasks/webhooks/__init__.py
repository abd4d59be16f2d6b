"""Posts a client's orders, leads and balance to its own systems. The database's triggers write the events."""
