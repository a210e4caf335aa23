"""What every part of marsql shares: contracts, ports, engines, settings and errors."""
