"""Rich probes: one dense, valid request for each kind of thing that applications send.

A healthy server pays for one request. A refused one is shrunk to its exact causes.
"""
