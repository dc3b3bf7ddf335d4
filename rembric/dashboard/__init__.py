"""The pages where people watch, search and triage. docs/dashboard.md describes them."""
