"""The SQL record of all that was received, is to be done and was sent. The broker is only a doorbell."""
