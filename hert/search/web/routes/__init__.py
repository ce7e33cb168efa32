"""The API, a file for each job."""
