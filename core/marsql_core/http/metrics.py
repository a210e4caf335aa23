"""What the services' metrics share. Each declares its own, and no label holds a user's text."""

SECONDS = (0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 80, 160)
