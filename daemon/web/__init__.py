"""What ``HTTP_LISTEN`` serves."""
