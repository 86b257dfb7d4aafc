"""The service: receiver, ledger, Celery work, PACS client and command line."""
