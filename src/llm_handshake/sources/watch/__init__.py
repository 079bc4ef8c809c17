"""A loopback proxy that relays an application's calls, and judges each one.

    application <-> relay.py, link.py, passing.py <-> server
                         | call.py: a copy, if it fits in memory
                    proxy.py: a queue, which drops a call rather than wait
                         | worker.py: another process, which runs judging.py
                    tally.py, repeats.py -> summary.py: the report

The relay comes first. It never waits for anything below it, and no failure there reaches it.
"""
