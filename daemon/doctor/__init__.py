"""The checks behind ``leadline doctor``. They migrate nothing, take no lease and touch no message."""
