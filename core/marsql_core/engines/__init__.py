"""Language-model engines: one port, an HTTP adapter and an embedded one."""
