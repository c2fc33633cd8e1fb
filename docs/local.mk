## The manual.
dist_doc_DATA += docs/building.md
