"""The HTTP form of the ports: their clients, and what every service shares."""
