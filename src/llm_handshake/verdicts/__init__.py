"""What findings mean for an application.

clients/            what each SDK was measured to do on meeting a fault
harm.py             what one finding means for one client
reach.py            which capabilities a finding counts against
workarounds.py      the workarounds that a run proves
capabilities.py     a verdict for each capability, from the modules above
agents.py           the verdict of a coding agent, from its one probe
families.py         which SDKs call which APIs
client_verdicts.py  a verdict for each client
scoring.py          the score and the grade
gating.py           whether a report passes; profiles.py has what each client needs
folding.py          findings in groups, so that one fault is shown once
comparison.py       what changed between two reports; it uses pairing, regressions and luck
"""
