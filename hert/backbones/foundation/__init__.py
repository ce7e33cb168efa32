"""Features from frozen vision models: DINOv2 and SigLIP on our own code, any other through transformers."""
