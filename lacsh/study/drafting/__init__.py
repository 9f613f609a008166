"""What `lacsh init` finds in some files, and the study that it drafts from them."""
