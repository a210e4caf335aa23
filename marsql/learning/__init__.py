"""`marsql learn`: from a database, and what its team already has, to knowledge and questions."""
