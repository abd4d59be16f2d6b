"""Everything the bot says leaves through here, paced."""
