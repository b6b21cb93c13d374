"""What the network families share: their instance, their readers and their picture."""
