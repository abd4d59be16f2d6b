"""What an order is likely to take and to yield, before anything is spent."""
