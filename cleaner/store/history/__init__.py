"""Keeps the record of what was deleted, transformed and restored, in HistoryChunks that outlive their Cleaner.

Records are written ahead. Before it acts, a run stores what it is about to do as an open batch (`journal`), and
afterwards one write replaces that batch with what it did. If the process dies in between, the batch stays open, and
`recovery` compares it with the cluster. So no act is without a record, and none has two.
"""
