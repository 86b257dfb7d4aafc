"""The papers' chain, with no convolutional network: the baseline of the default method."""
