"""The orchestrator: recipes, the fan-out of trajectories and the public REST API."""
