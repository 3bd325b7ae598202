"""A client for Amiss: `Client`, `AsyncClient` with the same methods, and a buffered `Sender` for streams."""

from amiss_client.clients import AsyncClient, Client
from amiss_client.errors import AmissError, Problem, Unreachable
from amiss_client.sender import Dropped, Sender

__all__ = ["AmissError", "AsyncClient", "Client", "Dropped", "Problem", "Sender", "Unreachable"]
