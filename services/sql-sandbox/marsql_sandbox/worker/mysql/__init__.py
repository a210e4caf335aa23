"""The adapter for MySQL and MariaDB."""
