"""Plays the coming runs on the cluster as it is, and says what will go and when. It writes nothing.

Every date in a Report, a message, a page or a command comes from here. `plan/decide.py` judges the runs, like real
ones. Only the runs in which something can change are played, and in those only the objects for which it can.
"""
