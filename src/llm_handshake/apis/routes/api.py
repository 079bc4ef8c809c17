"""The route map reads nothing but a status."""

from ...wire.api import STATUS_ONLY

APIS = (STATUS_ONLY,)
