"""Cross-validation: handing rows and folds to the core, and pooling what it finds."""
