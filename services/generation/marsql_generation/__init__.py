"""The generation agent: think, run SQL, observe, revise."""
