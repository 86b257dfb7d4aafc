"""The one HTTP client."""

import ssl

import requests


def direct[Session: requests.Session](session: Session) -> Session:
    """Trust the system's authorities, where a hospital keeps its own, and use no proxy from the environment."""
    system = ssl.get_default_verify_paths()
    session.trust_env = False  # a proxy meant for the internet must not see patients
    session.verify = system.cafile or system.capath or True
    return session
