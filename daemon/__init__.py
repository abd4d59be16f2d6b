"""The process: its commands, its nursery tree, its signals and its logs."""
