"""How the process shows its state: logs, health, the heartbeat and systemd."""
