"""Where businesses come from, and the gate that paid calls pass."""
