"""What the adapters ask of the facade, beside the tool itself."""
