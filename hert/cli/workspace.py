"""Commands that make a workspace and run its jobs."""
