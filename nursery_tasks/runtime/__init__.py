"""What every task needs: backoff, wake-ups, nurseries, child processes, counters and safe text."""
