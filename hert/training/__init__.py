"""What the training of backbones and of methods have in common."""
