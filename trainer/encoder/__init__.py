"""A pretrained encoder as a feature family: the makers' file, its front end, and what makes it quick."""
