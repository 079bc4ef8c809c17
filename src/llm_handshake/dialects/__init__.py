"""The APIs that carry a conversation. Each folder has all that is particular to one of them.

The folders use the same file names:

    api.py        the Dialect object, through which shared code reaches the rest
    write.py      from an Ask to a request body
    read.py       from a request body to an Ask
    output.py     from a reply to a Turn (choices.py in chat)
    probes.py     the probes that run in this dialect
    features.py   what a server may refuse, with a rule for each refusal
    validity.py   what makes the user's own request invalid
    outline.py    the pieces of a request, for the shrinker

A file with a `TOPIC` declares rules. The files beside the folders are shared between dialects.
"""
