"""The admin site that holds every app's pages. docs/governance.md describes it."""
