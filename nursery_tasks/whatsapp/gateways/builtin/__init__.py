"""The built-in gateway: a Node program over the Baileys library, run as the daemon's child."""
