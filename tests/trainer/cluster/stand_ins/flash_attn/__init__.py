"""The names that OpenRLHF imports from flash-attn, which builds only for a GPU. None is called."""
