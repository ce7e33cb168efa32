"""Features from a frozen, pretrained vision model: DINOv2 on our own code, any other through transformers."""
