"""What the commands for daily work share: requests, listings, the editor and completion."""
