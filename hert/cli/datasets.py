"""Commands that label, split and export data sets."""
