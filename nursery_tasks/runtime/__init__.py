"""What every task needs: backoff, wake-ups, nurseries, counters and safe text."""
