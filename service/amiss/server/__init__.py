"""Runs the processes: gunicorn, its workers and their background tasks, and a private Redis."""
