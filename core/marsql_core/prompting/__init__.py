"""How a model is spoken to: styles, templates, and schemas and results as text."""
