"""Sources -> one catalog of labels and roles."""
