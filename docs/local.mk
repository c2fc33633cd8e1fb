## The manual.
dist_doc_DATA += docs/building.md
dist_doc_DATA += docs/c.md docs/stack.md docs/symptoms.md docs/tutorial.md
dist_man_MANS += docs/vtfix.3
dist_doc_DATA += docs/cxx.md docs/porting.md docs/stuck.md
dist_doc_DATA += docs/testing.md
dist_doc_DATA += docs/trace.md docs/trace.png
