"""The Python client of a Mottle service."""

from mottle.client.channel import ServiceError
from mottle.client.client import Client
from mottle.client.views import Job, Resource

__all__ = ["Client", "Job", "Resource", "ServiceError"]
