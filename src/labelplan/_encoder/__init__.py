"""A pretrained text encoder, frozen or fine-tuned. Only `network.py` imports PyTorch."""
