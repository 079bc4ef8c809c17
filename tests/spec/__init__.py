"""Checks against OpenAI's OpenAPI document. They need jsonschema, and OPENAI_OPENAPI set to it."""
