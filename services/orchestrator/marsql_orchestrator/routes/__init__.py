"""The REST API's routes, by subject."""
