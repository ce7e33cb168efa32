"""The methods that the paper compares HERT with, each given its coarse branch."""
