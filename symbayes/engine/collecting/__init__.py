"""From a product of densities to the normal form."""
