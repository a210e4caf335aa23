"""What crosses a port, and the ports themselves."""
