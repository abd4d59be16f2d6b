"""Finding a business's e-mail address on its own website, with the evidence."""
