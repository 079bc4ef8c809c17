"""Finds out why a request is refused, by sending smaller forms of it.

The dialect divides the request into pieces (wire/outline). The shrinker knows only those, and
sends nothing itself: it is a generator that yields a body and receives the server's answer.

1. order.py puts the pieces in a row, called a ladder of rungs. The first N rungs always make a
   valid request. What the error names comes first, then one piece of each kind, then the repeats,
   then the long texts.
2. search.py bisects the row. That ends with two requests that differ in one piece, of which only
   the longer is refused. If the piece is not refused by itself, the search goes on for another.
3. causes.py asks what about the piece is refused, and limits.py searches for a limit.
4. shrinker.py changes the whole request so that it lacks that cause, and starts again until it
   is accepted. A cause is kept only if the whole request did need its change.

trials.py holds the budget and the cache, and candidates.py builds the bodies.
"""
