"""The stages of a build, and what decides that one must run."""
