"""Tables that people hand in, and the lists that they get back."""
