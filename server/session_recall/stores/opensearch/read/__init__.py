"""`Archive` and `Index` over what one viewer may see."""
