"""Lists and copies data: local folders, the web and blob storage."""
