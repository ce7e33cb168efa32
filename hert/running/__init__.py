"""Worker processes, devices, typed settings and users' own code. It knows nothing of stages."""
