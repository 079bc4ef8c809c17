"""The APIs that carry no conversation. Each folder has its probes and its rules."""
