"""Plain utilities, which know no model."""
