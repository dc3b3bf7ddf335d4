"""OAuth 2.1 for MCP clients, on django-oauth-toolkit's models and validator."""
