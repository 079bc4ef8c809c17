"""Plans a run, sends it, and judges each exchange.

Read the modules in this order:

1. plan.py turns a Config into requests. conditionals.py adds room for those that may follow.
2. run.py makes the passes: one for each --repeat, on the endpoint and then on its upstream.
3. schedule.py sends one pass. It asks pace.py and throttle.py when a request may start, ledger.py
   whether the plan has room for it, and stopping.py whether to go on.
4. A step may take several requests (trial.py). calibration.py tries other forms of a refused
   request, and explaining.py shrinks one that is still refused.
5. judge.py finds what is wrong with one reply. outcomes.py keeps that for the pass.
6. results.py makes a result for each probe, and records.py makes it safe to publish.
"""
