"""The dashboard.

Pages are rendered on the server by the code that the commands use, with no script or outside asset.
"""
