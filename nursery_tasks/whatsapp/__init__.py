"""The link to WhatsApp: its socket task, its ids and its gateways."""
