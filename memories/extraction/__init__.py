"""What is read out of a text by fixed rules, with no model."""
