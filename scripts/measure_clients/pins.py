"""The versions that are measured."""

# The runtimes are pinned too, because many of the messages are theirs.
RUNTIMES = {"python": "3.12", "nodejs": "24"}
PYPI = {
    "openai": "3.77.0",
    "langchain-openai": "1.8.11",
    "langchain-core": "1.9.8",
    "litellm": "1.115.1",
    "pydantic": "2.14.4",
}
# These have an environment of their own, so that a new pin here leaves the other trials valid.
ANTHROPIC_PYPI = {"anthropic": "2.25.0", "pydantic": "2.14.4"}
NPM = {"openai": "7.83.0", "ai": "7.1.21", "@ai-sdk/openai-compatible": "3.0.103", "zod": "4.6.7"}

# Each client's driver, and the version that reports give for it.
SDKS = {
    "openai-python": ("run_openai.py", PYPI["openai"]),
    "openai-node": ("run_openai.mjs", NPM["openai"]),
    "vercel-ai": ("run_vercel.mjs", NPM["ai"]),
    "langchain": ("run_langchain.py", PYPI["langchain-openai"]),
    "litellm": ("run_litellm.py", PYPI["litellm"]),
    "anthropic-python": ("run_anthropic.py", ANTHROPIC_PYPI["anthropic"]),
}
