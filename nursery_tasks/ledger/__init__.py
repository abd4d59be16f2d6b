"""Who has had a lead, and who may not get it."""
