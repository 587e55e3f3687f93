"""Reads and checks an experiment, and decides what a run of it will attempt.

`definition` reads the keys into an `Experiment`, with `timeline`, `random_faults`, `operations` and
`expectations` for their sections. It then walks through the steps on an idle cluster (`dry_run`), so that
mistakes are found before any run. Given a seed, `schedule` draws whatever was left to chance. A run records
each step that it performs as an `Incident`.
"""
