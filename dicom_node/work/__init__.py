"""The jobs that Celery runs, and what keeps them running."""
