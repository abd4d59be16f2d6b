"""The bulk worker: rows of client_queries become rows of client_query_results."""
