"""From a person's words to a request. Pure."""
