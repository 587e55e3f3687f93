"""A cluster whose nodes all run in this process, in virtual time."""
