"""One module for each revision of the schema, oldest first. A released one never changes."""
