"""The REST API. Each resource is a module that exports its ``OPERATIONS``; ``routes`` lists them."""
