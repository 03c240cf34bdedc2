"""Live scanning over OpenIGTLink: the messages, a client that follows them, and a phantom."""
