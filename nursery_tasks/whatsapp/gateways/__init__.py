"""One module per way of reaching WhatsApp."""
