"""Where the Messages contract is written down, and its fixed words."""

from __future__ import annotations

_DOCS = "https://platform.claude.com/docs/en"
REFERENCE = f"{_DOCS}/api/messages"
STREAMING = f"{_DOCS}/build-with-claude/streaming"
THINKING = f"{_DOCS}/build-with-claude/thinking"
ERRORS = f"{_DOCS}/api/errors"
VERSIONS = f"{_DOCS}/api/versioning"
AUTHENTICATION = f"{_DOCS}/manage-claude/authentication"
GATEWAYS = "https://code.claude.com/docs/en/llm-gateway-protocol"

VERSION_HEADER = "anthropic-version"
FIRST_VERSION = "2023-06-01"  # the coding agents send this one
LATEST_VERSION = "2026-10-21"  # the Python SDK sends this one; it has no temperature

BEARER = "Authorization"
API_KEY = "x-api-key"
